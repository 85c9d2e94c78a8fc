package live;

import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;

/** Tells the tests what an instance does, as one URL query a line. */
record Report(String instance) {
    /** The fields are names and values in turn. */
    void send(String event, Object... fields) {
        var line = new StringBuilder("instance=" + instance + "&event=" + event);
        for (int i = 0; i < fields.length; i += 2) {
            line.append('&').append(fields[i]).append('=').append(URLEncoder.encode(String.valueOf(fields[i + 1]), StandardCharsets.UTF_8));
        }
        System.out.println(line);
    }
}
