package retrytest

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// Running is a consumer that runs on a [Broker] until the test ends.
type Running struct {
	// Route has the names that this test's topics and group were given.
	Route topology.Route
	// Consumer is for Stats, Pause and Resume.
	Consumer *retry.Consumer

	broker  *Broker
	mu      sync.Mutex
	records map[place]*Record
}

// place is where a record is in the main topic.
type place struct {
	partition int
	offset    int64
}

// Run starts a consumer with h, on a new topic and group named after those in cfg,
// and returns once it is ready. The delays are really waited out, so give short
// ones; if cfg has none, they are a thousandth of the defaults.
func (b *Broker) Run(cfg retry.Config, h retry.Handler) *Running {
	b.t.Helper()
	return b.run(cfg, func(r *Running, cfg retry.Config) (*retry.Consumer, error) {
		return retry.New(cfg, func(ctx context.Context, m *retry.Message) error {
			r.recordOf(m).called()
			return h(ctx, m)
		})
	})
}

// RunBatch is [Broker.Run] for a batch handler.
func (b *Broker) RunBatch(cfg retry.Config, h retry.BatchHandler) *Running {
	b.t.Helper()
	return b.run(cfg, func(r *Running, cfg retry.Config) (*retry.Consumer, error) {
		return retry.NewBatch(cfg, func(ctx context.Context, batch []*retry.Message) error {
			for _, m := range batch {
				r.recordOf(m).called()
			}
			return h(ctx, batch)
		})
	})
}

func (b *Broker) run(cfg retry.Config, build func(*Running, retry.Config) (*retry.Consumer, error)) *Running {
	b.t.Helper()
	cfg = withDefaults(b.t, cfg)
	cfg.Cluster = b.Cluster()
	cfg.Route.Topic, cfg.Route.Group = b.Topic(cfg.Route.Topic, cmp.Or(cfg.Route.Partitions, 1)), b.Unique(cfg.Route.Group)
	if cfg.Route.Delays == nil {
		for _, tier := range cfg.Route.Tiers() {
			cfg.Route.Delays = append(cfg.Route.Delays, tier.Delay/1000)
		}
	}
	r := &Running{Route: cfg.Route, broker: b, records: map[place]*Record{}}
	theirs := cfg.OnEvent
	cfg.OnEvent = func(e retry.Event) {
		if theirs != nil {
			theirs(e)
		}
		r.recordOf(e.Message).observe(e)
	}
	var err error
	r.Consumer, err = build(r, cfg)
	b.check(err, "use the config")

	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := r.Consumer.Run(ctx); err != nil {
			b.t.Errorf("retrytest: the consumer failed: %v", err)
		}
	}()
	b.t.Cleanup(func() {
		stop()
		<-stopped
	})
	select {
	case <-r.Consumer.Ready():
	case <-stopped:
		b.t.FailNow()
	case <-time.After(patience):
		b.t.Fatalf("retrytest: the consumer was not ready within %v: %v", patience, r.Consumer.Stats().Problems)
	}
	return r
}

// Send writes m to the main topic, on m.Partition, and does not wait for it to be handled.
func (r *Running) Send(m kafka.Message) *Record {
	r.broker.t.Helper()
	return r.recordAt(place{m.Partition, r.broker.produce(r.Route.Topic, m)[0].Offset})
}

func (r *Running) recordOf(m *retry.Message) *Record {
	origin := m.Origin()
	return r.recordAt(place{origin.Partition, origin.Offset})
}

// recordAt makes the record on first use, since the handler may see it before Send returns.
func (r *Running) recordAt(at place) *Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.records[at] == nil {
		name := fmt.Sprintf("%s-%d@%d", r.Route.Topic, at.partition, at.offset)
		r.records[at] = &Record{t: r.broker.t, name: name, settled: make(chan struct{})}
	}
	return r.records[at]
}
