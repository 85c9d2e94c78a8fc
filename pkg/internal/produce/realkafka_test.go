//go:build realkafka

package produce_test

import (
	"bytes"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

func TestKeylessRecordIsIsolatedInACompactedTopic(t *testing.T) {
	t.Parallel()
	b, s, topic := onBroker(t, 1, options{}, map[string]string{"cleanup.policy": "compact"})
	s.send(topic, 0, nil, 0, 1)
	s.Send(topic, 0, batch.Record{}, 4)
	s.send(topic, 0, nil, 2, 3)
	s.awaitStalled(4, 1, kafka.InvalidRecord)
	s.awaitAcked(4)
	s.set(topic, "cleanup.policy", "delete")
	s.finish(0, 1, 2, 3, 4)
	equal(t, keysOf(b.Await(topic, 5))[:4], 0, 1, 2, 3)
}

func TestLargeRecordFitsATopicWithItsOwnCodec(t *testing.T) {
	t.Parallel()
	value := bytes.Repeat([]byte("order "), 20_000)
	for _, codec := range []string{"gzip", "snappy", "lz4", "zstd"} {
		b, s, topic := onBroker(t, 1, options{}, map[string]string{"compression.type": codec, "max.message.bytes": "10000"})
		s.send(topic, 0, value, 0)
		if s.finish(0); !bytes.Equal(b.Await(topic, 1)[0].Value, value) {
			t.Errorf("%s changed the value", codec)
		}
	}
}
