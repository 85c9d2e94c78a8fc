package idempotent_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	_ "modernc.org/sqlite"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// patience bounds every wait. No test depends on anything being faster.
const patience = time.Minute

var errDeclined = errors.New("declined")

// server makes an empty database for a test, and returns its connection string.
type server struct {
	name, driver string
	dialect      idempotent.Dialect
	create       func(testing.TB) string
}

// SQLite gets no busy timeout and no WAL, as from a user who has not heard of them.
var sqlite = server{"sqlite", "sqlite", idempotent.SQLite, func(t testing.TB) string {
	return "file:" + filepath.Join(t.TempDir(), "test.db") + "?_pragma=synchronous(off)"
}}

// servers grows under the build tag "services".
var servers = []server{sqlite}

// database has the store's table and a ledger with no unique key to hide repeats.
type database struct {
	server
	*sql.DB
	dsn string
}

func (s server) empty(t testing.TB) database {
	return database{server: s, dsn: s.create(t)}.reopen(t)
}

func (s server) open(t testing.TB) database {
	db := s.empty(t)
	db.exec(t, "CREATE TABLE ledger (entry VARCHAR(64) NOT NULL)")
	must(t, db.store(t, idempotent.Config{}).CreateTable(t.Context()))
	return db
}

// reopen returns another pool on the same database, as another process has.
func (db database) reopen(t testing.TB) database {
	pool, err := sql.Open(db.driver, db.dsn)
	must(t, err)
	pool.SetMaxIdleConns(32)
	t.Cleanup(func() { must(t, pool.Close()) })
	db.DB = pool
	return db
}

func (db database) store(t testing.TB, cfg idempotent.Config) *idempotent.SQL {
	store, err := idempotent.NewSQL(db.DB, db.dialect, byHeader(cfg))
	must(t, err)
	return store
}

func (db database) exec(t testing.TB, statement string) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement)
	must(t, err)
}

func (db database) number(t testing.TB, query string) (n int64) {
	t.Helper()
	must(t, db.QueryRowContext(t.Context(), query).Scan(&n))
	return n
}

// book writes the message's value to the ledger, in the handler's transaction.
func (db database) book(ctx context.Context, m *retry.Message) error {
	return db.bookIn(ctx, idempotent.Tx(ctx), m)
}

func (db database) bookIn(ctx context.Context, tx *sql.Tx, m *retry.Message) error {
	insert := "INSERT INTO ledger VALUES (?)"
	if db.dialect == idempotent.PostgreSQL {
		insert = "INSERT INTO ledger VALUES ($1)"
	}
	_, err := tx.ExecContext(ctx, insert, string(m.Value))
	return err
}

func (db database) ledger(t testing.TB) (entries []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), "SELECT entry FROM ledger ORDER BY entry")
	must(t, err)
	defer func() { must(t, errors.Join(rows.Err(), rows.Close())) }()
	for rows.Next() {
		var entry string
		must(t, rows.Scan(&entry))
		entries = append(entries, entry)
	}
	return entries
}

func onEveryServer(t *testing.T, test func(*testing.T, server)) {
	t.Parallel()
	for _, s := range servers {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

func byHeader(cfg idempotent.Config) idempotent.Config {
	if cfg.ID == nil {
		cfg.ID = idempotent.Header("event-id")
	}
	return cfg
}

// record is an event. Its value is what the test handlers book.
func record(id, value string) kafka.Message {
	return kafka.Message{Topic: "payments", Value: []byte(value), Headers: []kafka.Header{{Key: "event-id", Value: []byte(id)}}}
}

func message(id, value string) *retry.Message { return retry.NewMessage(record(id, value)) }

// messages returns a message for each ID, with the ID as its value.
func messages(ids ...string) (all []*retry.Message) {
	for _, id := range ids {
		all = append(all, message(id, id))
	}
	return all
}

func numbered(n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprintf("%05d", i))
	}
	return ids
}

// each is the usual batch handler with a result per message.
func each(h retry.Handler) retry.BatchHandler {
	return func(ctx context.Context, batch []*retry.Message) error {
		failed := retry.BatchError{}
		for _, m := range batch {
			if err := h(ctx, m); err != nil {
				failed[m] = err
			}
		}
		return failed
	}
}

// results calls h and returns an error or nil for each message.
func results(ctx context.Context, t testing.TB, h retry.BatchHandler, batch []*retry.Message) []error {
	t.Helper()
	var failed retry.BatchError
	if err := h(ctx, batch); err != nil && !errors.As(err, &failed) {
		t.Errorf("got %v, want nil or a BatchError", err)
	}
	all := make([]error, len(batch))
	for i, m := range batch {
		all[i] = failed[m]
	}
	return all
}

// outcomeOf is what a consumer with no attempts to spare does about err.
func outcomeOf(t testing.TB, err error) retry.Outcome {
	consumer, invalid := retry.New(retry.Config{
		Cluster: topology.Cluster{Brokers: []string{"127.0.0.1:9092"}}, // never dialled
		Route:   topology.Route{Topic: "payments", Group: "billing", Attempts: 1},
	}, func(context.Context, *retry.Message) error {
		defer func() { err = nil }()
		return err
	})
	must(t, invalid)
	return consumer.Rehearse(t.Context(), record("a", "a"))[0].Outcome
}

// together runs n calls at once and waits for them.
func together(n int, do func(i int)) {
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { do(i) })
	}
	calls.Wait()
}

// background starts a call, and returns a function that waits for its result.
func background(do func() error) func() error {
	result := make(chan error, 1)
	go func() { result <- do() }()
	return func() error { return <-result }
}

// eventually polls for a change that only a database's clock brings about.
func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func wantEqual[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantText(t testing.TB, got error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if got == nil || !strings.Contains(got.Error(), part) {
			t.Errorf("got error %v, want one that says %q", got, part)
		}
	}
}
