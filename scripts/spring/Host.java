package live;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;

/**
 * Runs instances of the application, each in a Spring context of its own, so that the tests start only one JVM. It
 * takes a command a line, "start NAME key=value..." or "stop NAME", and ends with its input.
 */
public final class Host {
    private static final Map<String, AnnotationConfigApplicationContext> INSTANCES = new ConcurrentHashMap<>();

    public static void main(String[] args) throws Exception {
        ((Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME)).setLevel(Level.OFF);
        var commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        commands.lines().forEach(line -> new Thread(() -> obey(line.split(" "))).start());
        Runtime.getRuntime().halt(0);
    }

    private static void obey(String[] words) {
        var report = new Report(words[1]);
        try {
            if (words[0].equals("start")) {
                Map<String, Object> settings = new HashMap<>(Map.of("instance", words[1]));
                Arrays.stream(words).skip(2).map(word -> word.split("=", 2)).forEach(pair -> settings.put(pair[0], pair[1]));
                INSTANCES.put(words[1], start(settings));
            } else {
                INSTANCES.remove(words[1]).close();
            }
            report.send(words[0]);
        } catch (Exception e) {
            e.printStackTrace();
            report.send(words[0], "error", e);
        }
    }

    /** Starts the listeners of the topics in the setting "consume", and no others. */
    private static AnnotationConfigApplicationContext start(Map<String, Object> settings) throws ClassNotFoundException {
        var context = new AnnotationConfigApplicationContext();
        context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("command", settings));
        context.register(Clients.class, Class.forName("live.Listeners$" + settings.get("listener")));
        context.refresh();
        List<String> topics = List.of(settings.get("consume").toString().split(","));
        for (var container : context.getBean(KafkaListenerEndpointRegistry.class).getListenerContainers()) {
            if (topics.contains(container.getContainerProperties().getTopics()[0])) {
                container.start();
            }
        }
        return context;
    }
}
