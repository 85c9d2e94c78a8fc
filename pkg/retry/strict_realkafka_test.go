//go:build realkafka

package retry_test

import (
	"testing"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

func TestHeldRecordsSurviveKafkasOwnCompaction(t *testing.T) {
	t.Parallel()
	cluster := localkafka.New(t, localkafka.Options{Properties: []string{"log.cleaner.backoff.ms=100"}})
	r := rigOn(t, retrytest.BrokerAt(t, cluster.Brokers...), 1, soon, soon)
	r.createTopic(r.holdTopic(), 1, "cleanup.policy", "compact", "segment.ms", "100", "min.cleanable.dirty.ratio", "0.01")
	checkCompaction(t, r, func() {})
}
