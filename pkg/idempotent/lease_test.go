package idempotent_test

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

func succeed(context.Context, *retry.Message) error { return nil }

func unexpected(t *testing.T) retry.Handler {
	return func(context.Context, *retry.Message) error {
		t.Error("the handler was called")
		return nil
	}
}

func TestLeaseIsRenewedWhileTheHandlerRuns(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		store := memory(t, 10, idempotent.Config{})
		ctx, cancel := context.WithCancel(t.Context())
		must(t, store.Lease(func(ctx context.Context, m *retry.Message) error {
			time.Sleep(time.Hour)
			wantError(t, ctx.Err(), nil)
			cancel() // a handler that ignores its context still holds the claim
			time.Sleep(time.Hour)
			wantError(t, store.Lease(unexpected(t))(t.Context(), m), idempotent.ErrClaimed)
			return nil
		})(ctx, message("a", "a")))
	})
}

func TestRenewalMovesTheExpiry(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		db := s.open(t)
		store := db.store(t, idempotent.Config{Lease: time.Second})
		// A reader of SQLite would collide with the renewal.
		db.SetMaxOpenConns(1)
		must(t, store.Lease(func(context.Context, *retry.Message) error {
			const expiry = "SELECT expires_at FROM processed_events"
			first := db.number(t, expiry)
			eventually(t, "a renewal", func() bool { return db.number(t, expiry) > first })
			return nil
		})(t.Context(), message("a", "a")))
	})
}

func TestClaimOfACutOffProcessExpires(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		db, quiet := s.open(t), zerolog.Nop()
		cutOff := db.reopen(t)
		err := cutOff.store(t, idempotent.Config{Lease: 100 * time.Millisecond, Logger: &quiet}).Lease(func(ctx context.Context, _ *retry.Message) error {
			must(t, cutOff.Close())
			<-ctx.Done()
			return ctx.Err()
		})(t.Context(), message("a", "a"))
		wantError(t, err, idempotent.ErrLeaseLost)
		wantEqual(t, "postponed", outcomeOf(t, err), retry.Postponed)

		h := db.store(t, idempotent.Config{}).InTx(db.book)
		eventually(t, "the claim to expire", func() bool { return h(t.Context(), message("a", "a")) == nil })
		wantEqual(t, "ledger", db.ledger(t), []string{"a"})
	})
}

// The first holder's lease expires while it runs, as after a long pause, and a
// second takes over. What the first does next must not free the second's claim,
// and its success must count.
func TestHolderThatOutlivesItsLease(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		db := s.open(t)
		store := db.store(t, idempotent.Config{Lease: time.Hour})
		for id, lateResult := range map[string]error{"late failure": errDeclined, "late success": nil} {
			m := message(id, id)
			tookOver, finish := make(chan struct{}), make(chan struct{})
			var second func() error
			wantError(t, store.Lease(func(context.Context, *retry.Message) error {
				db.exec(t, "UPDATE processed_events SET expires_at = 0")
				second = background(func() error {
					return store.Lease(func(context.Context, *retry.Message) error {
						close(tookOver)
						<-finish
						return errDeclined
					})(t.Context(), m)
				})
				<-tookOver
				return lateResult
			})(t.Context(), m), lateResult)

			if lateResult != nil {
				wantError(t, store.Lease(unexpected(t))(t.Context(), m), idempotent.ErrClaimed)
			}
			close(finish)
			wantError(t, second(), errDeclined)
			if lateResult == nil {
				must(t, store.Lease(unexpected(t))(t.Context(), m))
			}
		}
	})
}

func TestLiveClaimPostponesEitherKindOfHandler(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		store := s.open(t).store(t, idempotent.Config{})
		must(t, store.Lease(func(_ context.Context, m *retry.Message) error {
			for _, wrap := range []retry.Middleware{store.Lease, store.InTx} {
				err := wrap(unexpected(t))(t.Context(), m)
				wantError(t, err, idempotent.ErrClaimed)
				wantEqual(t, "outcome", outcomeOf(t, err), retry.Postponed)
			}
			return nil
		})(t.Context(), message("a", "a")))
	})
}

func TestFailedMarkIsLoggedAndNotRetriedByTheConsumer(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var logged bytes.Buffer
		db, log := sqlite.open(t), zerolog.New(&logged)
		must(t, db.store(t, idempotent.Config{Logger: &log}).Lease(func(context.Context, *retry.Message) error {
			return db.Close()
		})(t.Context(), message("secret", "secret")))
		if text := logged.String(); !strings.Contains(text, "cannot mark an event done") || strings.Contains(text, "secret") {
			t.Errorf("want a warning without the ID or value, got %s", text)
		}
	})
}

func TestMarkRidesOutAnOutage(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		db := sqlite.open(t)
		store := db.store(t, idempotent.Config{})
		must(t, store.Lease(func(context.Context, *retry.Message) error {
			db.exec(t, "ALTER TABLE processed_events RENAME TO away")
			time.AfterFunc(time.Second, func() { db.exec(t, "ALTER TABLE away RENAME TO processed_events") })
			return nil
		})(t.Context(), message("a", "a")))
		must(t, store.Lease(unexpected(t))(t.Context(), message("a", "a")))
	})
}
