package idempotent_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestTypedHandlerInTx(t *testing.T) {
	t.Parallel()
	db := sqlite.open(t)
	type payment struct{ Account string }
	h := retry.Chain(retry.JSON(func(ctx context.Context, _ *retry.Message, p payment) error {
		return db.book(ctx, message("", p.Account))
	}), db.store(t, idempotent.Config{ID: idempotent.JSONField("id")}).InTx)

	for _, value := range []string{`{"id": 1, "account": "a"}`, `{"account": "a", "id": 1}`, `{"id": 2, "account": "b"}`} {
		must(t, h(t.Context(), message("", value)))
	}
	wantEqual(t, "ledger", db.ledger(t), []string{"a", "b"})
}

func TestGroupsDoNotShareEvents(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		db := s.open(t)
		for _, group := range []string{"billing", "Billing", "billing"} {
			must(t, db.store(t, idempotent.Config{Group: group}).InTx(db.book)(t.Context(), message("a", "a")))
		}
		wantEqual(t, "ledger", db.ledger(t), []string{"a", "a"})
	})
}

// On PostgreSQL a refused statement makes all later ones fail too.
func TestRefusedStatementFailsOnlyItsMessage(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		db := s.open(t)
		ids := numbered(128)
		refused := func(id string) bool { return id[len(id)-1]%2 == 1 }
		seen := 0
		h := db.store(t, idempotent.Config{}).InTxBatch(each(func(ctx context.Context, m *retry.Message) error {
			seen++
			if err := db.book(ctx, m); err != nil || !refused(string(m.Value)) {
				return err
			}
			_, err := idempotent.Tx(ctx).ExecContext(ctx, "INSERT INTO ledger VALUES (NULL)")
			return err
		}))

		for i, err := range results(t.Context(), t, h, messages(ids...)) {
			wantEqual(t, ids[i]+" failed", err != nil, refused(ids[i]))
		}
		wantEqual(t, "rows", db.number(t, "SELECT COUNT(*) FROM processed_events"), 64)
		wantEqual(t, "ledger", db.ledger(t), slices.DeleteFunc(ids, refused))
		if limit := 128 * 9; seen > limit {
			t.Errorf("the handler saw %d messages, want at most %d", seen, limit)
		}
	})
}

// SQLite ends the transaction itself here, as it may on a full disk, and commits
// each statement that follows.
func TestATransactionThatSQLiteEndsLeavesNoStrayWrites(t *testing.T) {
	t.Parallel()
	db := sqlite.open(t)
	db.exec(t, "CREATE TRIGGER refuse BEFORE INSERT ON ledger WHEN NEW.entry = 'bad' BEGIN SELECT RAISE(ROLLBACK, 'refused'); END")
	h := db.store(t, idempotent.Config{}).InTxBatch(each(db.book))
	for range 2 {
		for i, err := range results(t.Context(), t, h, messages("a", "bad", "c", "d")) {
			wantEqual(t, "failed", err != nil, i == 1)
		}
		wantEqual(t, "ledger", db.ledger(t), []string{"a", "c", "d"})
	}
}

// All wait for one row, and each rollback wakes the rest, which deadlocks MySQL.
// Two pools stand for two processes, which on SQLite find the file locked.
func TestManyWaitForOneEvent(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		db := s.open(t)
		var calls, failures atomic.Int32
		h := func(ctx context.Context, m *retry.Message) error {
			if err := db.book(ctx, m); err != nil || calls.Add(1) > 8 {
				return err
			}
			return errDeclined
		}
		processes := []retry.Handler{db.store(t, idempotent.Config{}).InTx(h), db.reopen(t).store(t, idempotent.Config{}).InTx(h)}
		together(32, func(i int) {
			if err := processes[i%2](t.Context(), message("a", "a")); err != nil {
				wantError(t, err, errDeclined)
				failures.Add(1)
			}
		})
		wantEqual(t, "failures", failures.Load(), 8)
		wantEqual(t, "ledger", db.ledger(t), []string{"a"})
	})
}

func TestMissingTableSpendsNoAttempt(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		err := s.empty(t).store(t, idempotent.Config{}).InTx(unexpected(t))(t.Context(), message("a", "a"))
		wantText(t, err, "processed_events")
		wantEqual(t, "outcome", outcomeOf(t, err), retry.Interrupted)
	})
}
