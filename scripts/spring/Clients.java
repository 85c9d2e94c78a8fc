package live;

import java.util.HashMap;
import java.util.Map;

import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.GroupAssignment;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.Configurable;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.core.ProducerFactory;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** An instance's Kafka clients. Their waits are shorter than the defaults, to keep the tests quick. */
@Configuration(proxyBeanMethods = false)
@EnableKafka
public class Clients {
    @Bean
    Report report(@Value("${instance}") String instance) {
        return new Report(instance);
    }

    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory(Environment settings, Report report) {
        Map<String, Object> consumer = new HashMap<>(Map.of(
                "bootstrap.servers", settings.getProperty("brokers"),
                "client.id", report.instance(),
                "group.id", settings.getProperty("group"),
                "auto.offset.reset", "earliest",
                "fetch.max.wait.ms", 100,
                "heartbeat.interval.ms", 300,
                "enable.metrics.push", false,
                "partition.assignment.strategy", settings.getProperty("assignors").replaceAll("\\w+", "live.Clients\\$$0"),
                "report", report));
        var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
        factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(consumer, StringDeserializer::new, StringDeserializer::new));
        factory.getContainerProperties().setPollTimeout(100);
        // In a cooperative rebalance Spring repeats a refused commit straight after each poll. If that commit blocks, the
        // end of a back-off can interrupt it, and Spring then skips the records of that poll.
        factory.getContainerProperties().setSyncCommits(!settings.getProperty("assignors").equals("Cooperative"));
        factory.setAutoStartup(false);
        return factory;
    }

    @Bean
    ProducerFactory<String, String> producers(@Value("${brokers}") String brokers) {
        Map<String, Object> producer = Map.of("bootstrap.servers", brokers, "linger.ms", 0, "enable.metrics.push", false);
        return new DefaultKafkaProducerFactory<>(producer, StringSerializer::new, StringSerializer::new);
    }

    @Bean
    KafkaTemplate<String, String> kafkaTemplate(ProducerFactory<String, String> producers) {
        return new KafkaTemplate<>(producers);
    }

    /** If it refused tasks while the listeners were stopping, a record that is not yet due would fail with no call. */
    @Bean
    TaskScheduler scheduler() {
        var scheduler = new ThreadPoolTaskScheduler();
        scheduler.setAcceptTasksAfterContextClose(true);
        return scheduler;
    }

    /** Kafka's assignor, which also reports that this member leads: nothing else in the protocol tells an outsider. */
    public static class Range extends RangeAssignor implements Configurable {
        private Map<String, ?> config;

        @Override
        public void configure(Map<String, ?> config) {
            this.config = config;
        }

        @Override
        public GroupAssignment assign(Cluster cluster, GroupSubscription members) {
            return led(config, super.assign(cluster, members));
        }
    }

    /** Likewise. */
    public static class Cooperative extends CooperativeStickyAssignor implements Configurable {
        private Map<String, ?> config;

        @Override
        public void configure(Map<String, ?> config) {
            this.config = config;
        }

        @Override
        public GroupAssignment assign(Cluster cluster, GroupSubscription members) {
            return led(config, super.assign(cluster, members));
        }
    }

    private static GroupAssignment led(Map<String, ?> config, GroupAssignment assignment) {
        ((Report) config.get("report")).send("led", "group", config.get("group.id"), "members", assignment.groupAssignment().keySet());
        return assignment;
    }
}
