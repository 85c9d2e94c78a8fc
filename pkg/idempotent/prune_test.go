package idempotent_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestPruneDeletesOnlyExpiredRows(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		db := s.open(t)
		store := db.store(t, idempotent.Config{})
		must(t, store.InTxBatch(each(succeed))(t.Context(), messages(numbered(1100)...)))
		db.exec(t, "UPDATE processed_events SET expires_at = 1")
		must(t, store.InTx(succeed)(t.Context(), message("00000", "handled afresh")))

		var deleted atomic.Int64
		must(t, store.Lease(func(context.Context, *retry.Message) error {
			together(2, func(int) {
				n, err := store.Prune(t.Context())
				wantError(t, err, nil)
				deleted.Add(n)
			})
			wantEqual(t, "rows left", db.number(t, "SELECT COUNT(*) FROM processed_events"), 2)
			return nil
		})(t.Context(), message("claimed", "")))
		wantEqual(t, "deleted", deleted.Load(), 1099)
	})
}
