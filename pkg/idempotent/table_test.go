package idempotent_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

func golden(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name + ".sql")
	must(t, err)
	return string(text)
}

// The golden files are the first release's table and rows. Every later release
// must read them: add files rather than change these.
func TestStoredFormat(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		ddl, err := idempotent.DDL(s.dialect, "")
		must(t, err)
		wantEqual(t, "DDL", ddl, golden(t, string(s.dialect)))

		db := s.empty(t)
		for statement := range strings.SplitSeq(strings.TrimSuffix(golden(t, string(s.dialect))+golden(t, "rows"), ";\n"), ";\n") {
			db.exec(t, statement)
		}
		store := db.store(t, idempotent.Config{Group: "billing"})
		must(t, store.InTx(unexpected(t))(t.Context(), message("done", "")))
		wantError(t, store.InTx(unexpected(t))(t.Context(), message("claimed", "")), idempotent.ErrClaimed)
		wantError(t, store.InTx(func(context.Context, *retry.Message) error { return errDeclined })(t.Context(), message("expired", "")), errDeclined)

		var key string
		must(t, store.InTx(func(ctx context.Context, m *retry.Message) error {
			key = idempotent.Key(ctx, m)
			return nil
		})(t.Context(), message("café\n", "")))
		wantEqual(t, "key", key, "27ff56ed-4aba-85c0-95b1-7095159bd1aa")

		var (
			row     [3]string
			done    bool
			expires int64
		)
		must(t, db.QueryRowContext(t.Context(), "SELECT consumer_group, topic, event_id, done, expires_at FROM processed_events WHERE event_key = '"+key+"'").
			Scan(&row[0], &row[1], &row[2], &done, &expires))
		wantEqual(t, "labels", row, [3]string{"billing", "payments", `caf\u00e9\n`})
		wantEqual(t, "done", done, true)
		wantEqual(t, "lifetime", time.Until(time.UnixMilli(expires)).Round(time.Hour), 90*24*time.Hour)
	})
}

func TestManyCreateTheTableAtOnce(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		db := s.empty(t)
		cfg := idempotent.Config{Table: "Order"} // a keyword
		together(8, func(int) { wantError(t, db.store(t, cfg).CreateTable(t.Context()), nil) })
		for _, h := range []retry.Handler{succeed, unexpected(t)} {
			must(t, db.store(t, cfg).InTx(h)(t.Context(), message("a", "a")))
		}
	})
}

func TestAnotherTableWithTheName(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		db := s.empty(t)
		db.exec(t, "CREATE TABLE processed_events (id INT)")
		wantText(t, db.store(t, idempotent.Config{}).CreateTable(t.Context()), "Config.Table")
	})
}
