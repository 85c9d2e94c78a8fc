package idempotent_test

import (
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
)

func TestEveryProblemIsReported(t *testing.T) {
	t.Parallel()
	_, err := idempotent.NewSQL(nil, "oracle", idempotent.Config{Lifetime: -1, Lease: 30, Table: "a b"})
	wantText(t, err, "db:", "dialect:", "Lifetime:", "Lease:", "Table:")

	_, err = idempotent.NewMemory(0, idempotent.Config{Lease: -1})
	wantText(t, err, "capacity:", "Lease:")
}

func TestTableNameStaysAName(t *testing.T) {
	t.Parallel()
	for _, name := range []string{`a"b`, "a;", "a\n", "a.b.c", ".a", "1a", strings.Repeat("a", 53)} {
		_, err := idempotent.DDL(idempotent.PostgreSQL, name)
		wantText(t, err, "Table:")
	}
	_, err := idempotent.DDL(idempotent.SQLite, "main.events")
	wantText(t, err, `use "events"`)
}
