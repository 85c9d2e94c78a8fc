package retrytest

import (
	"cmp"
	"testing"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// Rehearse calls h with m as often as cfg would have it, with no broker and
// without waiting out the delays. It ends early if h returns [retry.Down]. The
// cluster, topic and group may be left out of cfg.
func Rehearse(t testing.TB, cfg retry.Config, h retry.Handler, m kafka.Message) *Record {
	t.Helper()
	c, err := retry.New(withDefaults(t, cfg), h)
	return rehearse(t, c, err, m)
}

// RehearseBatch is [Rehearse] for a batch handler, whose batches hold m alone.
func RehearseBatch(t testing.TB, cfg retry.Config, h retry.BatchHandler, m kafka.Message) *Record {
	t.Helper()
	c, err := retry.NewBatch(withDefaults(t, cfg), h)
	return rehearse(t, c, err, m)
}

func rehearse(t testing.TB, c *retry.Consumer, configErr error, m kafka.Message) *Record {
	t.Helper()
	if configErr != nil {
		t.Fatalf("retrytest: invalid config:\n%v", configErr)
	}
	events := c.Rehearse(t.Context(), m)
	r := &Record{t: t, name: "the record", calls: len(events), events: events, settled: make(chan struct{})}
	close(r.settled)
	return r
}

// withDefaults fills in what a test need not care about.
func withDefaults(t testing.TB, cfg retry.Config) retry.Config {
	cfg.Route.Topic, cfg.Route.Group = cmp.Or(cfg.Route.Topic, "topic"), cmp.Or(cfg.Route.Group, "group")
	if len(cfg.Cluster.Brokers) == 0 {
		cfg.Cluster.Brokers = []string{"never-dialled.invalid:9092"}
	}
	if cfg.Logger == nil {
		cfg.Logger = new(zerolog.New(zerolog.ConsoleWriter{Out: zerolog.NewTestWriter(t), NoColor: true}))
	}
	return cfg
}
