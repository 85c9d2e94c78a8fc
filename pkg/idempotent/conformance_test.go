package idempotent_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

// subject is one store, used in one way.
type subject struct {
	one     retry.Middleware
	batch   func(retry.BatchHandler) retry.BatchHandler
	effect  retry.Handler   // books the message's value
	effects func() []string // what stands, sorted
}

// failing books each message and then fails those whose value starts with "bad".
// Only a transaction can take an effect back, so under a lease it fails first.
func (s subject) failing(ctx context.Context, m *retry.Message) error {
	bad := strings.HasPrefix(string(m.Value), "bad")
	if !bad || idempotent.Tx(ctx) != nil {
		if err := s.effect(ctx, m); err != nil || !bad {
			return err
		}
	}
	return errDeclined
}

func leased(one retry.Middleware, batch func(retry.BatchHandler) retry.BatchHandler) subject {
	var (
		mu      sync.Mutex
		effects []string
	)
	return subject{
		one: one, batch: batch,
		effect: func(_ context.Context, m *retry.Message) error {
			mu.Lock()
			defer mu.Unlock()
			effects = append(effects, string(m.Value))
			return nil
		},
		effects: func() []string { return slices.Sorted(slices.Values(effects)) },
	}
}

// conform runs test on every store, under a lease and in a transaction.
func conform(t *testing.T, test func(t *testing.T, open func(idempotent.Config) subject)) {
	t.Parallel()
	run := func(name string, open func(*testing.T, idempotent.Config) subject) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(cfg idempotent.Config) subject { return open(t, cfg) })
		})
	}
	run("memory/lease", func(t *testing.T, cfg idempotent.Config) subject {
		store := memory(t, 10_000, cfg)
		return leased(store.Lease, store.LeaseBatch)
	})
	for _, s := range servers {
		run(s.name+"/lease", func(t *testing.T, cfg idempotent.Config) subject {
			store := s.open(t).store(t, cfg)
			return leased(store.Lease, store.LeaseBatch)
		})
		run(s.name+"/tx", func(t *testing.T, cfg idempotent.Config) subject {
			db := s.open(t)
			store := db.store(t, cfg)
			return subject{store.InTx, store.InTxBatch, db.book, func() []string { return db.ledger(t) }}
		})
	}
}

func TestDuplicateIsSkippedAndReported(t *testing.T) {
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		var reported []string
		s := open(idempotent.Config{OnDuplicate: func(m *retry.Message) { reported = append(reported, string(m.Value)) }})
		for _, value := range []string{"first", "second", "third"} {
			must(t, s.one(s.effect)(t.Context(), message("a", value)))
		}
		wantEqual(t, "effects", s.effects(), []string{"first"})
		wantEqual(t, "duplicates", reported, []string{"second", "third"})
	})
}

func TestClaimDoesNotOutliveAFailure(t *testing.T) {
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		s := open(idempotent.Config{})
		wantError(t, s.one(s.failing)(t.Context(), message("a", "bad")), errDeclined)

		func() {
			defer func() { wantEqual[any](t, "panic", recover(), errDeclined) }()
			t.Error(s.one(func(ctx context.Context, m *retry.Message) error { panic(s.failing(ctx, m)) })(t.Context(), message("a", "bad")))
		}()

		ctx, cancel := context.WithCancel(t.Context())
		wantError(t, s.one(func(ctx context.Context, _ *retry.Message) error {
			cancel()
			return ctx.Err()
		})(ctx, message("a", "cancelled")), context.Canceled)

		err := s.one(func(context.Context, *retry.Message) error { return retry.Permanent(errDeclined) })(t.Context(), message("a", "refused"))
		wantEqual(t, "still permanent", retry.IsPermanent(err), true)

		must(t, s.one(s.effect)(t.Context(), message("a", "good")))
		wantEqual(t, "effects", s.effects(), []string{"good"})
	})
}

func TestContextEndsAfterTheEffect(t *testing.T) {
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		s := open(idempotent.Config{})
		ctx, cancel := context.WithCancel(t.Context())
		err := s.one(func(ctx context.Context, m *retry.Message) error {
			defer cancel()
			return s.effect(ctx, m)
		})(ctx, message("a", "first"))

		want := "first"
		if err != nil { // rolled back
			wantError(t, err, context.Canceled)
			want = "second"
		}
		must(t, s.one(s.effect)(t.Context(), message("a", "second")))
		wantEqual(t, "effects", s.effects(), []string{want})
	})
}

func TestIDsStayDistinct(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	ids := []string{"a", "A", "a ", " a", " ", "a\x00", "\x00", "\xff", "\xfe", "á", "a\u0301", "😀", "😁", "1", "01", `'); --`, `\`, "?", long + "1", long + "2"}
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		s := open(idempotent.Config{})
		values := numbered(len(ids) + 1)
		for range 2 {
			for i, id := range ids {
				must(t, s.one(s.effect)(t.Context(), message(id, values[i])))
			}
			elsewhere := record(ids[0], values[len(ids)])
			elsewhere.Topic = "Payments"
			must(t, s.one(s.effect)(t.Context(), retry.NewMessage(elsewhere)))
		}
		wantEqual(t, "effects", s.effects(), values)
	})
}

func TestEventIsForgottenAfterItsLifetime(t *testing.T) {
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		s := open(idempotent.Config{Lifetime: time.Millisecond})
		eventually(t, "a second effect", func() bool {
			must(t, s.one(s.effect)(t.Context(), message("a", "a")))
			return len(s.effects()) == 2
		})
	})
}

func TestBatchWithEveryKindOfMessage(t *testing.T) {
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		var reported []string
		s := open(idempotent.Config{OnDuplicate: func(m *retry.Message) { reported = append(reported, string(m.Value)) }})
		must(t, s.one(s.effect)(t.Context(), message("old", "old")))

		batch := []*retry.Message{
			message("a", "a"), message("old", "old again"), message("b", "bad b"), message("", "no ID"),
			message("a", "a again"), message("c", "bad c"), message("c", "c"), message("c", "c again"),
		}
		want := []error{nil, nil, errDeclined, idempotent.ErrNoID, nil, errDeclined, nil, nil}
		for i, err := range results(t.Context(), t, s.batch(each(s.failing)), batch) {
			wantError(t, err, want[i])
		}
		wantEqual(t, "effects", s.effects(), []string{"a", "c", "old"})
		wantEqual(t, "duplicates", reported, []string{"old again", "a again", "c again"})

		must(t, s.batch(each(s.effect))(t.Context(), messages("a", "b", "c")))
		wantEqual(t, "effects after the retry", s.effects(), []string{"a", "b", "c", "old"})
	})
}

func TestBatchThatFailsAsAWhole(t *testing.T) {
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		s := open(idempotent.Config{})
		must(t, s.one(s.effect)(t.Context(), message("old", "old")))
		for _, failure := range []error{errDeclined, retry.BatchError{message("a", "a copy"): errDeclined}} {
			calls := 0
			h := s.batch(func(context.Context, []*retry.Message) error { calls++; return failure })
			for i, err := range results(t.Context(), t, h, messages("a", "old", "a", "b")) {
				wantEqual(t, "message "+strconv.Itoa(i)+" failed", err != nil, i != 1)
			}
			wantEqual(t, "calls", calls, 1)
		}
		must(t, s.batch(each(s.effect))(t.Context(), messages("a", "b")))
		wantEqual(t, "effects", s.effects(), []string{"a", "b", "old"})
	})
}

func TestBatchLargerThanOneStatement(t *testing.T) {
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		s := open(idempotent.Config{})
		ids := numbered(1003)
		var seen []string
		h := s.batch(each(func(_ context.Context, m *retry.Message) error { seen = append(seen, string(m.Value)); return nil }))
		must(t, h(t.Context(), messages(ids[:2]...)))
		must(t, h(t.Context(), messages(ids...)))
		wantEqual(t, "handled, in order", seen, ids)
	})
}

// Workers deliver overlapping batches in different orders, and a third of the calls
// fail. Each retries as the consumer would.
func TestConcurrentDeliveriesHaveOneEffect(t *testing.T) {
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		s := open(idempotent.Config{})
		ids := numbered(32)
		var calls atomic.Int64
		h := s.batch(each(func(ctx context.Context, m *retry.Message) error {
			if calls.Add(1)%3 == 0 {
				return s.failing(ctx, message("", "bad"))
			}
			return s.effect(ctx, m)
		}))

		together(32, func(worker int) {
			random := rand.New(rand.NewPCG(1, uint64(worker)))
			pending := messages(ids[worker])
			for range worker % 6 {
				pending = append(pending, messages(ids[random.IntN(len(ids))])...)
			}
			for len(pending) > 0 {
				var again []*retry.Message
				for i, err := range results(t.Context(), t, h, pending) {
					if errors.Is(err, errDeclined) || errors.Is(err, idempotent.ErrClaimed) {
						again = append(again, pending[i])
					} else if err != nil {
						t.Error(err)
					}
				}
				pending = again
			}
		})
		wantEqual(t, "effects", s.effects(), ids)
	})
}

func TestSecondDeliveryRunsOnlyIfTheFirstFails(t *testing.T) {
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		s := open(idempotent.Config{})
		for _, first := range []string{"bad", "good"} {
			running, finish := make(chan struct{}), make(chan struct{})
			firstResult := background(func() error {
				return s.one(func(ctx context.Context, m *retry.Message) error {
					close(running)
					<-finish
					return s.failing(ctx, m)
				})(t.Context(), message(first, first))
			})
			<-running

			// While the first runs, another is neither handled nor called a duplicate.
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			err := s.one(s.effect)(ctx, message(first, "too early"))
			cancel()
			wantEqual(t, "an early delivery is turned away", err != nil && !retry.IsPermanent(err), true)

			close(finish)
			wantEqual(t, "the first failed", firstResult() != nil, first == "bad")
			must(t, s.one(s.effect)(t.Context(), message(first, "after "+first)))
		}
		wantEqual(t, "effects", s.effects(), []string{"after bad", "good"})
	})
}

func TestWrappingTwiceIsAnError(t *testing.T) {
	conform(t, func(t *testing.T, open func(idempotent.Config) subject) {
		s := open(idempotent.Config{})
		wantText(t, s.one(s.one(s.effect))(t.Context(), message("a", "a")), "wrapped twice")
	})
}
