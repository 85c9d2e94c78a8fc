// Payments books and charges each payment once, although the producer sends some
// twice, the ledger fails after writing and the provider's answers get lost.
//
// It needs nothing but Go: the broker is embedded and the database is SQLite.
//
//	go run ./examples/payments
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kfake"
	_ "modernc.org/sqlite"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

func main() {
	if err := embedded(); err != nil {
		log.Fatal(err)
	}
}

func embedded() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "payments"))
	if err != nil {
		return err
	}
	defer broker.Close()

	dir, err := os.MkdirTemp("", "payments")
	if err != nil {
		return err
	}
	db, err := openLedger(ctx, filepath.Join(dir, "ledger.db"))
	if err == nil {
		shop := &shop{db: db, out: log.New(os.Stdout, "", 0)}
		err = errors.Join(shop.run(ctx, topology.Cluster{Brokers: broker.ListenAddrs()}, "payments"), db.Close())
	}
	return errors.Join(err, os.RemoveAll(dir))
}

type shop struct {
	db       *sql.DB
	provider provider
	out      *log.Logger
}

// run sends the payments, and consumes them in two groups until all are dealt with.
func (s *shop) run(ctx context.Context, cluster topology.Cluster, topic string) error {
	store, err := idempotent.NewSQL(s.db, idempotent.SQLite, idempotent.Config{
		ID:          idempotent.JSONField("event_id"),
		OnDuplicate: func(m *retry.Message) { s.out.Printf("%s: skipped a duplicate at %s", m.Group(), m.Origin()) },
	})
	if err != nil {
		return err
	}
	if err := store.CreateTable(ctx); err != nil {
		return err
	}
	if err := send(ctx, cluster, topic); err != nil {
		return err
	}

	consuming, stop := context.WithCancel(ctx)
	defer stop()
	go prune(consuming, store)

	quiet := zerolog.Nop()
	cfg := retry.Config{Cluster: cluster, OnEvent: s.narrate(2*len(payments), stop), Logger: &quiet}
	delays := topology.Fixed(200*time.Millisecond, 2)

	// The ledger is in the database, so the event is recorded in the same transaction.
	cfg.Route = topology.Route{Topic: topic, Group: topic + "-ledger", Delays: delays}
	ledger, err := retry.New(cfg, store.InTx(retry.JSON(book)))
	if err != nil {
		return err
	}
	// The provider is not, so the event is leased and the provider gets a key.
	cfg.Route = topology.Route{Topic: topic, Group: topic + "-cards", Delays: delays}
	cards, err := retry.New(cfg, store.Lease(retry.JSON(s.charge)))
	if err != nil {
		return err
	}
	if err := retry.RunAll(consuming, ledger, cards); err != nil {
		return err
	}
	return s.summarize(ctx)
}

func book(ctx context.Context, m *retry.Message, p payment) error {
	_, err := idempotent.Tx(ctx).ExecContext(ctx, "INSERT INTO ledger (payment, cents) VALUES (?, ?)", p.EventID, p.Cents)
	if err == nil && p.EventID == "pay-2" && m.Attempt() == 1 {
		return errors.New("failed after writing") // the entry is rolled back
	}
	return err
}

func (s *shop) charge(ctx context.Context, m *retry.Message, p payment) error {
	return s.provider.charge(idempotent.Key(ctx, m), p.Cents)
}

func prune(ctx context.Context, store *idempotent.SQL) {
	for ctx.Err() == nil {
		if _, err := store.Prune(ctx); err != nil && ctx.Err() == nil {
			log.Print(err)
		}
		select {
		case <-time.After(time.Hour):
		case <-ctx.Done():
		}
	}
}

// narrate prints each failure, and calls done once n records have reached their end.
func (s *shop) narrate(n int, done func()) func(retry.Event) {
	var ended atomic.Int64
	return func(e retry.Event) {
		if e.Err != nil {
			s.out.Printf("%s: %s %s: %v", e.Message.Group(), e.Outcome, e.Message.Origin(), e.Err)
		}
		if (e.Outcome == retry.Succeeded || e.Outcome == retry.DeadLettered) && ended.Add(1) == int64(n) {
			done()
		}
	}
}

func (s *shop) summarize(ctx context.Context) error {
	var entries, cents int64
	if err := s.db.QueryRowContext(ctx, "SELECT COUNT(*), COALESCE(SUM(cents), 0) FROM ledger").Scan(&entries, &cents); err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	s.out.Printf("%d records: %d ledger entries for %d cents, %d cents charged", len(payments), entries, cents, s.provider.total())
	return nil
}
