package idempotent_test

import (
	"context"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

// consume runs h on a new topic with one record, and one attempt for it, until the
// test ends. It returns the topic and the consumer's events.
func consume(t *testing.T, cfg retry.Config, h retry.Handler) (string, <-chan retry.Event) {
	broker, quiet, events := retrytest.NewBroker(t), zerolog.Nop(), make(chan retry.Event, 10_000)
	cfg.Cluster, cfg.Logger, cfg.OnEvent = broker.Cluster(), &quiet, func(e retry.Event) { events <- e }
	cfg.Route = topology.Route{Topic: broker.Topic("payments", 1), Group: broker.Unique("billing"), Delays: []time.Duration{10 * time.Millisecond}, Attempts: 1}
	broker.Produce(cfg.Route.Topic, record("a", "a"))
	stopped := background(func() error { return retry.Run(t.Context(), cfg, h) })
	t.Cleanup(func() { must(t, stopped()) })
	return cfg.Route.Topic, events
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("nothing arrived in %v", patience)
	}
	return value
}

func TestRecordThatMeetsAClaimComesBack(t *testing.T) {
	t.Parallel()
	store := memory(t, 10, idempotent.Config{Group: "billing"})
	s := leased(store.Lease, store.LeaseBatch)

	claimed := make(chan struct{})
	topic, events := consume(t, retry.Config{}, func(ctx context.Context, m *retry.Message) error {
		<-claimed
		return store.Lease(s.effect)(ctx, m)
	})
	rival := record("a", "rival")
	rival.Topic = topic
	wantError(t, store.Lease(func(context.Context, *retry.Message) error {
		close(claimed)
		for range 2 {
			wantEqual(t, "outcome", receive(t, events).Outcome, retry.Postponed)
		}
		return errDeclined
	})(t.Context(), retry.NewMessage(rival)), errDeclined)

	last := receive(t, events)
	for last.Outcome == retry.Postponed {
		last = receive(t, events)
	}
	wantEqual(t, "outcome", last.Outcome, retry.Succeeded)
	wantEqual(t, "attempt", last.Attempt, 1)
	wantEqual(t, "effects", s.effects(), []string{"a"})
}

func TestDeadLetterHandlerHasKeysOfItsOwn(t *testing.T) {
	t.Parallel()
	store, keys := memory(t, 10, idempotent.Config{}), make(chan string, 2)
	answer := func(result error) retry.Handler {
		return store.Lease(func(ctx context.Context, m *retry.Message) error {
			keys <- idempotent.Key(ctx, m)
			return result
		})
	}
	consume(t, retry.Config{DeadLetterHandler: answer(nil)}, answer(errDeclined))
	if first, second := receive(t, keys), receive(t, keys); first == second {
		t.Errorf("both handlers got the key %s, so a replay would be skipped", first)
	}
}
