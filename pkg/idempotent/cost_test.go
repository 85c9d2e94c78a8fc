package idempotent_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

// counter is a connector whose connections offer no shortcuts, so that every
// statement is prepared, and counted.
type counter struct {
	db         database
	statements int
}

type countedConn struct {
	driver.Conn
	*counter
}

func (c *counter) Driver() driver.Driver { return c.db.Driver() }

func (c *counter) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.Driver().Open(c.db.dsn)
	return countedConn{conn, c}, err
}

func (c countedConn) Prepare(query string) (driver.Stmt, error) {
	c.statements++
	return c.Conn.Prepare(query)
}

func TestStatementsAdded(t *testing.T) {
	onEveryServer(t, func(t *testing.T, s server) {
		db := s.open(t)
		count := &counter{db: db}
		db.DB = sql.OpenDB(count)
		defer func() { must(t, db.Close()) }()
		store := db.store(t, idempotent.Config{})

		must(t, store.InTx(succeed)(t.Context(), message("a", "a")))
		wantEqual(t, "statements for a message", count.statements, 1)

		count.statements = 0
		must(t, store.InTxBatch(each(succeed))(t.Context(), messages(numbered(100)...)))
		want := 1
		if s.dialect == idempotent.MySQL {
			want += 2 // autocommit off, and back
		}
		wantEqual(t, "statements for a batch", count.statements, want)
	})
}

// BenchmarkInTx books each message with one INSERT, with and without the store.
func BenchmarkInTx(b *testing.B) {
	for _, s := range servers {
		for _, size := range []int{1, 100} {
			name := fmt.Sprintf("db=%s/batch=%d", s.name, size)
			b.Run(name+"/tx=bare", func(b *testing.B) { measure(b, size, bareTx(s.open(b))) })
			b.Run(name+"/tx=idempotent", func(b *testing.B) {
				db := s.open(b)
				measure(b, size, db.store(b, idempotent.Config{}).InTxBatch(each(db.book)))
			})
		}
	}
}

func bareTx(db database) retry.BatchHandler {
	return func(ctx context.Context, batch []*retry.Message) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		for _, m := range batch {
			if err := db.bookIn(ctx, tx, m); err != nil {
				return err
			}
		}
		return tx.Commit()
	}
}

func measure(b *testing.B, size int, h retry.BatchHandler) {
	batch, sent := make([]*retry.Message, size), 0
	for b.Loop() {
		for i := range batch {
			sent++
			batch[i] = message(strconv.Itoa(sent), "payment")
		}
		must(b, h(b.Context(), batch))
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(sent), "µs/message")
}
