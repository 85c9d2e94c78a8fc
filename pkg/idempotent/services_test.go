//go:build services

package idempotent_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

var postgres = server{"postgresql", "pgx", idempotent.PostgreSQL, func(t testing.TB) string {
	dsn := fromEnv(t, "REPRISE_TEST_POSTGRES")
	address, err := url.Parse(dsn)
	must(t, err)
	query := address.Query()
	query.Set("search_path", scratchSchema(t, "pgx", dsn, " CASCADE"))
	address.RawQuery = query.Encode()
	return address.String()
}}

func mariadb(name string, adjust func(*mysql.Config)) server {
	return server{name, "mysql", idempotent.MySQL, func(t testing.TB) string {
		dsn := fromEnv(t, "REPRISE_TEST_MYSQL")
		cfg, err := mysql.ParseDSN(dsn)
		must(t, err)
		cfg.DBName = scratchSchema(t, "mysql", dsn, "")
		adjust(cfg)
		return cfg.FormatDSN()
	}}
}

var mariadbDefault = mariadb("mariadb", func(*mysql.Config) {})

func init() {
	// Every setting here changes what a statement does or reports.
	unusual := mariadb("mariadb-unusual", func(cfg *mysql.Config) {
		cfg.ClientFoundRows, cfg.InterpolateParams = true, true
		cfg.Params = map[string]string{"sql_mode": "'ANSI_QUOTES,SIMULTANEOUS_ASSIGNMENT'", "time_zone": "'+09:00'"}
	})
	servers = append(servers, postgres, mariadbDefault, unusual)
}

func fromEnv(t testing.TB, name string) string {
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf(`%s is not set: run eval "$(scripts/databases start)"`, name)
	}
	return value
}

func scratchSchema(t testing.TB, driver, dsn, dropOption string) string {
	admin, err := sql.Open(driver, dsn)
	must(t, err)
	name := "reprise_" + strings.ToLower(rand.Text())
	_, err = admin.ExecContext(t.Context(), "CREATE SCHEMA "+name)
	must(t, err)
	t.Cleanup(func() {
		_, err := admin.ExecContext(context.WithoutCancel(t.Context()), "DROP SCHEMA "+name+dropOption)
		must(t, err)
		must(t, admin.Close())
	})
	return name
}

// Two batches lock two accounts in opposite orders. The loser's handler carries on
// with its next message, which MySQL would commit on the spot.
func TestDeadlockBetweenHandlers(t *testing.T) {
	t.Parallel()
	for _, s := range []server{postgres, mariadbDefault} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			db := s.open(t)
			db.exec(t, "CREATE TABLE accounts (name CHAR(1) PRIMARY KEY, balance INT NOT NULL)")
			db.exec(t, "INSERT INTO accounts VALUES ('a', 0), ('b', 0)")

			var (
				bothHoldOne sync.WaitGroup
				updates     atomic.Int32
				refused     atomic.Bool
			)
			bothHoldOne.Add(2)
			h := db.store(t, idempotent.Config{}).InTxBatch(each(func(ctx context.Context, m *retry.Message) error {
				_, err := idempotent.Tx(ctx).ExecContext(ctx, "UPDATE accounts SET balance = balance + 1 WHERE name = '"+string(m.Value[:1])+"'")
				if err != nil {
					refused.Store(true)
					return err
				}
				if updates.Add(1) <= 2 {
					bothHoldOne.Done()
					bothHoldOne.Wait()
				}
				return db.book(ctx, m)
			}))

			batches := [][]*retry.Message{messages("a1", "b1", "c1"), messages("b2", "a2", "c2")}
			together(2, func(i int) { wantError(t, h(t.Context(), batches[i]), nil) })
			wantEqual(t, "a deadlock happened", refused.Load(), true)
			wantEqual(t, "ledger", db.ledger(t), []string{"a1", "a2", "b1", "b2", "c1", "c2"})
			wantEqual(t, "balances", db.number(t, "SELECT SUM(balance) FROM accounts"), 4)
		})
	}
}

func TestBatchLeavesAutocommitAsItWas(t *testing.T) {
	t.Parallel()
	db := mariadbDefault.open(t)
	db.SetMaxOpenConns(1)
	store := db.store(t, idempotent.Config{})

	ctx, cancel := context.WithCancel(t.Context())
	h := store.InTxBatch(each(func(ctx context.Context, m *retry.Message) error {
		defer cancel()
		return db.book(ctx, m)
	}))
	wantError(t, results(ctx, t, h, messages("a", "b"))[0], context.Canceled)
	wantEqual(t, "autocommit after a cancelled batch", db.number(t, "SELECT @@autocommit"), 1)
	wantEqual(t, "ledger", db.ledger(t), nil)

	for want, setting := range []string{"0", "1"} {
		db.exec(t, "SET autocommit = "+setting)
		must(t, store.InTxBatch(each(db.book))(t.Context(), messages("a"+setting, "b"+setting)))
		wantEqual(t, "autocommit", db.number(t, "SELECT @@autocommit"), int64(want))
	}
}

func TestDeferredConstraintFailsOnlyItsMessage(t *testing.T) {
	t.Parallel()
	db := postgres.open(t)
	db.exec(t, "ALTER TABLE ledger ADD UNIQUE (entry) DEFERRABLE INITIALLY DEFERRED")
	db.exec(t, "INSERT INTO ledger VALUES ('b')")
	h := db.store(t, idempotent.Config{}).InTxBatch(each(db.book))
	for i, err := range results(t.Context(), t, h, messages("a", "b", "c", "d")) {
		wantEqual(t, "failed", err != nil, i == 1)
	}
	wantEqual(t, "ledger", db.ledger(t), []string{"a", "b", "c", "d"})
}

func TestStricterIsolation(t *testing.T) {
	t.Parallel()
	for _, s := range []server{postgres, mariadbDefault} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			db := s.open(t)
			h := db.store(t, idempotent.Config{Isolation: sql.LevelSerializable}).InTx(db.book)
			together(12, func(i int) { wantError(t, h(t.Context(), messages(numbered(3)...)[i%3]), nil) })
			wantEqual(t, "ledger", db.ledger(t), numbered(3))
		})
	}
}

func TestTableInAnotherSchema(t *testing.T) {
	t.Parallel()
	for query, s := range map[string]server{"SELECT current_schema()": postgres, "SELECT DATABASE()": mariadbDefault} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			other, db := s.empty(t), s.open(t)
			var schema string
			must(t, other.QueryRowContext(t.Context(), query).Scan(&schema))
			store := db.store(t, idempotent.Config{Table: schema + ".seen"})
			must(t, store.CreateTable(t.Context()))
			for range 2 {
				must(t, store.InTx(db.book)(t.Context(), message("a", "a")))
			}
			wantEqual(t, "ledger", db.ledger(t), []string{"a"})
			wantEqual(t, "rows", other.number(t, "SELECT COUNT(*) FROM seen"), 1)
		})
	}
}
