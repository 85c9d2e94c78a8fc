package bench;

import java.time.Duration;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Properties;
import java.util.function.Consumer;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer.HeaderNames.HeadersToAdd;
import org.springframework.kafka.retrytopic.DeadLetterPublishingRecovererFactory;
import org.springframework.kafka.retrytopic.RetryTopicConfiguration;
import org.springframework.kafka.retrytopic.RetryTopicConfigurationBuilder;
import org.springframework.kafka.retrytopic.RetryTopicConfigurationSupport;
import org.springframework.kafka.retrytopic.SameIntervalTopicReuseStrategy;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.backoff.BackOffExecution;

/** Spring Kafka's retry topics. With -Dtuned=true, every setting that we found to speed them up is on. */
@Configuration
@EnableAutoConfiguration
public class Contender extends RetryTopicConfigurationSupport {
    private static final boolean TUNED = Boolean.getBoolean("tuned");
    private static final Probe PROBE = new Probe();

    public static void main(String[] bootProperties) throws Exception {
        Properties settings = new Properties();
        settings.put("logging.level.root", "error");
        settings.put("spring.kafka.bootstrap-servers", System.getenv("RIG_BROKERS"));
        settings.put("spring.kafka.consumer.auto-offset-reset", "earliest");
        for (String part : new String[] {"key", "value"}) {
            settings.put("spring.kafka.consumer." + part + "-deserializer", ByteArrayDeserializer.class.getName());
            settings.put("spring.kafka.producer." + part + "-serializer", ByteArraySerializer.class.getName());
        }
        if (TUNED) {
            settings.put("spring.kafka.listener.poll-timeout", "50ms");
            settings.put("spring.kafka.consumer.fetch-max-wait", "50ms");
            settings.put("spring.kafka.producer.properties.linger.ms", "0");
        }
        var application = new SpringApplicationBuilder(Contender.class).bannerMode(Banner.Mode.OFF).properties(settings).run(bootProperties);
        PROBE.reportUntilStopped(application::close);
        Runtime.getRuntime().halt(0);
    }

    public static class Orders {
        @KafkaListener(topics = "${RIG_TOPIC}", groupId = "${RIG_GROUP}")
        public void onRecord(ConsumerRecord<byte[], byte[]> record) {
            PROBE.handle(record.value());
        }
    }

    @Bean
    Orders orders() {
        return new Orders();
    }

    @Bean
    TaskScheduler backOffScheduler() {
        return new ThreadPoolTaskScheduler();
    }

    /** The same topics as reprise's: one per delay, numbered, then .DLT. */
    @Bean
    RetryTopicConfiguration route(KafkaTemplate<?, ?> template) {
        String[] delays = System.getenv("RIG_DELAYS_MS").split(",");
        return new RetryTopicConfigurationBuilder()
                .doNotAutoCreateRetryTopics()
                .autoStartDltHandler(false)
                .dltSuffix(".DLT")
                .suffixTopicsWithIndexValues()
                .sameIntervalTopicReuseStrategy(SameIntervalTopicReuseStrategy.MULTIPLE_TOPICS)
                .maxAttempts(delays.length + 1)
                .customBackoff(() -> {
                    Iterator<String> rest = Arrays.asList(delays).iterator();
                    return () -> rest.hasNext() ? Long.parseLong(rest.next()) : BackOffExecution.STOP;
                })
                .create(template);
    }

    @Override
    protected void configureCustomizers(CustomizersConfigurer customizers) {
        if (TUNED) {
            customizers
                    .customizeListenerContainer(container -> {
                        ContainerProperties properties = container.getContainerProperties();
                        properties.setPollTimeoutWhilePaused(Duration.ofMillis(1));
                        properties.setMicrometerEnabled(false);
                        properties.setSyncCommits(false);
                    })
                    .customizeDeadLetterPublishingRecoverer(recoverer -> {
                        recoverer.setVerifyPartition(false);
                        recoverer.excludeHeader(HeadersToAdd.EX_STACKTRACE);
                    })
                    .customizeErrorHandler(handler -> handler.setSeekAfterError(false));
        }
    }

    @Override
    protected Consumer<DeadLetterPublishingRecovererFactory> configureDeadLetterPublishingContainerFactory() {
        if (!TUNED) {
            return super.configureDeadLetterPublishingContainerFactory();
        }
        return factory -> {
            factory.setRetainAllRetryHeaderValues(false);
            factory.neverLogListenerException();
        };
    }
}
