package live;

import java.util.List;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.DltHandler;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.kafka.retrytopic.SameIntervalTopicReuseStrategy;
import org.springframework.kafka.retrytopic.TopicSuffixingStrategy;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.kafka.support.KafkaMessageHeaderAccessor;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.util.backoff.FixedBackOff;

/** The application, in each of the ways that teams set up retries. An instance runs one of them. */
final class Listeners {
    /** A record's value is the number of attempts that fail, as for the Go handler in the tests. */
    abstract static class Billing {
        @Autowired
        Report report;

        void bill(ConsumerRecord<String, String> record, KafkaMessageHeaderAccessor headers) {
            int attempt = headers.getNonBlockingRetryDeliveryAttempt();
            report.send("call", "key", record.key(), "topic", record.topic(), "attempt", attempt, "at", System.currentTimeMillis());
            if (attempt <= Integer.parseInt(record.value())) {
                throw new IllegalStateException("declined by Spring");
            }
        }

        /** The values are those of the origin and the error, as Spring has converted them. */
        void bury(ConsumerRecord<String, String> record, Object... values) {
            report.send("dead", "key", record.key(), "headers", List.of(values));
        }
    }

    abstract static class NonBlocking extends Billing {
        @DltHandler
        public void dead(ConsumerRecord<String, String> record,
                @Header(KafkaHeaders.ORIGINAL_TOPIC) String topic,
                @Header(KafkaHeaders.ORIGINAL_PARTITION) int partition,
                @Header(KafkaHeaders.ORIGINAL_OFFSET) long offset,
                @Header(KafkaHeaders.ORIGINAL_TIMESTAMP) long timestamp,
                @Header(KafkaHeaders.DLT_ORIGINAL_CONSUMER_GROUP) String group,
                @Header(KafkaHeaders.EXCEPTION_MESSAGE) String message,
                @Header(KafkaHeaders.EXCEPTION_STACKTRACE) String requiredThoughEmpty) {
            bury(record, topic, partition, offset, timestamp, group, message);
        }
    }

    /** Spring's own names: -retry-500, -retry-1000 and -dlt. */
    static class DefaultNames extends NonBlocking {
        @RetryableTopic(backOff = @BackOff(delay = 500, multiplier = 2), autoCreateTopics = "false")
        @KafkaListener(topics = "${topic}", groupId = "${group}")
        public void listen(ConsumerRecord<String, String> record, KafkaMessageHeaderAccessor headers) {
            bill(record, headers);
        }
    }

    /** The names that reprise uses by default: -retry-0, -retry-1 and .DLT. */
    static class IndexNames extends NonBlocking {
        @RetryableTopic(backOff = @BackOff(delay = 500, multiplier = 2), autoCreateTopics = "false",
                topicSuffixingStrategy = TopicSuffixingStrategy.SUFFIX_WITH_INDEX_VALUE,
                sameIntervalTopicReuseStrategy = SameIntervalTopicReuseStrategy.MULTIPLE_TOPICS, dltTopicSuffix = ".DLT")
        @KafkaListener(topics = "${topic}", groupId = "${group}")
        public void listen(ConsumerRecord<String, String> record, KafkaMessageHeaderAccessor headers) {
            bill(record, headers);
        }
    }

    /** With the group only among the consumer's properties, Spring reads every topic in that one group. */
    static class OneGroup extends NonBlocking {
        @RetryableTopic(backOff = @BackOff(delay = 500, multiplier = 2), autoCreateTopics = "false")
        @KafkaListener(topics = "${topic}")
        public void listen(ConsumerRecord<String, String> record, KafkaMessageHeaderAccessor headers) {
            bill(record, headers);
        }
    }

    /** One blocking retry, then the plain recoverer, whose headers are the kafka_dlt-* family. */
    static class Blocking extends Billing {
        Blocking(ConcurrentKafkaListenerContainerFactory<String, String> factory, KafkaTemplate<String, String> template) {
            factory.setCommonErrorHandler(new DefaultErrorHandler(new DeadLetterPublishingRecoverer(template), new FixedBackOff(10, 1)));
        }

        @KafkaListener(topics = "${topic}", groupId = "${group}")
        public void listen(ConsumerRecord<String, String> record, KafkaMessageHeaderAccessor headers) {
            bill(record, headers);
        }

        @KafkaListener(topics = "${topic}-dlt", groupId = "${group}-dlt")
        public void dead(ConsumerRecord<String, String> record,
                @Header(KafkaHeaders.DLT_ORIGINAL_TOPIC) String topic,
                @Header(KafkaHeaders.DLT_ORIGINAL_PARTITION) int partition,
                @Header(KafkaHeaders.DLT_ORIGINAL_OFFSET) long offset,
                @Header(KafkaHeaders.DLT_ORIGINAL_TIMESTAMP) long timestamp,
                @Header(KafkaHeaders.DLT_ORIGINAL_CONSUMER_GROUP) String group,
                @Header(KafkaHeaders.DLT_EXCEPTION_MESSAGE) String message,
                @Header(KafkaHeaders.DLT_EXCEPTION_STACKTRACE) String requiredThoughEmpty) {
            bury(record, topic, partition, offset, timestamp, group, message);
        }
    }
}
