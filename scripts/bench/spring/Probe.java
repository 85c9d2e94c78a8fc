package bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;

/** The Go package scripts/bench/probe, in Java. */
final class Probe {
    private static final int CALL_BYTES = 12;

    /** Has no stack trace, as a Go error has none. */
    static final class Planned extends RuntimeException {
        Planned() {
            super("payment gateway unavailable", null, false, false);
        }
    }

    private final long sleepNanos = setting("HANDLER_MS") * 1_000_000L + setting("HANDLER_US") * 1_000L;
    private final long timeoutNanos = setting("TIMEOUT_MS") * 1_000_000L;
    private final int spins = setting("SPINS");
    private final int room = setting("CALLS");
    private final ByteBuffer log = ByteBuffer.allocate(room * CALL_BYTES);
    private final AtomicIntegerArray attempts = new AtomicIntegerArray(setting("RECORDS"));
    private final AtomicInteger count = new AtomicInteger();
    long spun; // keeps the arithmetic from being optimised away

    private static int setting(String name) {
        return Integer.parseInt(System.getenv().getOrDefault("RIG_" + name, "0"));
    }

    void handle(byte[] value) {
        int seq = ByteBuffer.wrap(value).getInt();
        int n = count.getAndIncrement();
        if (n < room) {
            Instant now = Instant.now();
            log.putInt(n * CALL_BYTES, seq).putLong(n * CALL_BYTES + 4, now.getEpochSecond() * 1_000_000 + now.getNano() / 1_000);
        }
        if (sleepNanos > 0) {
            sleep(sleepNanos);
        }
        if (spins > 0) {
            long x = 1;
            for (int i = 0; i < spins; i++) {
                x = x * 6364136223846793005L ^ x >>> 29;
            }
            spun = x;
        }
        int attempt = attempts.incrementAndGet(seq);
        if (attempt > (value[4] & 0x7f)) {
            return;
        }
        if (value[4] < 0 && attempt == 1) {
            sleep(timeoutNanos);
        }
        throw new Planned();
    }

    private static void sleep(long nanos) {
        for (long end = System.nanoTime() + nanos; nanos > 0; nanos = end - System.nanoTime()) {
            LockSupport.parkNanos(nanos);
        }
    }

    void reportUntilStopped(Runnable shutDown) throws IOException {
        new Timer(true).schedule(new TimerTask() {
            @Override
            public void run() {
                System.out.println("calls " + count.get());
            }
        }, 0, 20);
        System.in.readAllBytes();
        shutDown.run();
        System.out.println("stopped");
        ByteBuffer filled = log.slice(0, Math.min(count.get(), room) * CALL_BYTES);
        try (FileChannel file = FileChannel.open(Path.of(System.getenv("RIG_LOG")), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            while (filled.hasRemaining()) {
                file.write(filled);
            }
        }
    }
}
