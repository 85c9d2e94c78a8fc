package deadletter_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// consume runs the route until the test ends.
func (f *fixture) consume(order retry.Order, h retry.Handler) {
	quiet, stopped := zerolog.Nop(), make(chan error)
	go func() {
		stopped <- retry.Run(f.Context(), retry.Config{Cluster: f.Cluster(), Route: f.route, Order: order, Logger: &quiet}, h)
	}()
	f.Cleanup(func() { f.check(<-stopped) })
}

func TestAReplayGetsAllItsAttemptsAgain(t *testing.T) {
	f := newFixture(t, 1, func(r *topology.Route) { r.Delays = []time.Duration{10 * time.Millisecond} })
	calls := make(chan string, 100)
	f.consume(retry.ByKey, func(_ context.Context, m *retry.Message) error {
		calls <- fmt.Sprintf("%s replay %d attempt %d", m.ID(), m.Replays(), m.Attempt())
		return errors.New("boom")
	})
	f.Produce(f.route.Topic, kafka.Message{Key: []byte("order-1")})
	f.Await(f.dlt, 1)
	first := must(f.store.Get(t.Context(), deadletter.Position{}))
	f.equal("replayed", must(f.store.Replay(t.Context(), everything, replayAna)).Done, 1)
	f.Await(f.dlt, 2)

	for _, want := range []string{"replay 0 attempt 1", "replay 0 attempt 2", "replay 1 attempt 1", "replay 1 attempt 2"} {
		f.equal("call", <-calls, first.ID+" "+want)
	}
	second := must(f.store.Get(t.Context(), deadletter.Position{Offset: 1}))
	f.equal("second dead letter", []any{second.ID, second.Attempts, second.Replays, second.Reason, second.Error}, []any{first.ID, 2, 1, "exhausted", "boom"})
	if !second.FirstFailure.After(first.FirstFailure) {
		t.Errorf("the give-up time still counts from %v", second.FirstFailure)
	}
	f.wantOpen(f.store, "order-1")
}

func TestABlockedKeyIsFoundWaiting(t *testing.T) {
	f := newFixture(t, 1, func(r *topology.Route) { r.Delays = []time.Duration{time.Hour} })
	f.consume(retry.Strict, func(context.Context, *retry.Message) error { return errors.New("boom") })
	f.Produce(f.route.Topic, kafka.Message{Key: []byte("order-1")}, kafka.Message{Key: []byte("order-1")})
	var held []deadletter.Letter
	f.await(func() bool {
		held = must(f.store.List(t.Context(), deadletter.Query{Filter: deadletter.Filter{State: deadletter.Waiting, Key: "order-1"}})).Letters
		return len(held) == 2
	})
	for _, l := range held {
		if isHead := l.Origin.Offset == 0; isHead != (l.Attempts == 1 && l.Error == "boom" && l.Due.After(time.Now())) {
			t.Errorf("got %+v", l)
		}
	}
}
