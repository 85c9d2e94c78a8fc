package idempotent_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

type Payment struct {
	Cents int64 `json:"cents"`
}

func delivery(value string) *retry.Message {
	return retry.NewMessage(kafka.Message{Topic: "payments", Value: []byte(value)})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// openLedger returns a database, and a function that prints its total and closes it.
func openLedger(ctx context.Context) (*sql.DB, func()) {
	db, err := sql.Open("sqlite", ":memory:")
	check(err)
	_, err = db.ExecContext(ctx, "CREATE TABLE ledger (cents INTEGER CHECK (cents > 0))")
	check(err)
	return db, func() {
		var total int64
		check(db.QueryRowContext(ctx, "SELECT SUM(cents) FROM ledger").Scan(&total))
		fmt.Println("total:", total)
		check(db.Close())
	}
}

func ExampleSQL_InTx() {
	ctx := context.Background()
	db, printTotal := openLedger(ctx)
	defer printTotal()

	store, err := idempotent.NewSQL(db, idempotent.SQLite, idempotent.Config{
		ID: idempotent.JSONField("event_id"),
	})
	check(err)
	check(store.CreateTable(ctx))

	handler := store.InTx(retry.JSON(func(ctx context.Context, _ *retry.Message, p Payment) error {
		_, err := idempotent.Tx(ctx).ExecContext(ctx, "INSERT INTO ledger (cents) VALUES (?)", p.Cents)
		return err
	}))

	for range 3 {
		check(handler(ctx, delivery(`{"event_id": "pay-1", "cents": 500}`)))
	}
	// Output: total: 500
}

func ExampleSQL_InTxBatch() {
	ctx := context.Background()
	db, printTotal := openLedger(ctx)
	defer printTotal()
	store, err := idempotent.NewSQL(db, idempotent.SQLite, idempotent.Config{ID: idempotent.JSONField("event_id")})
	check(err)
	check(store.CreateTable(ctx))

	handler := store.InTxBatch(func(ctx context.Context, batch []*retry.Message) error {
		failed := retry.BatchError{}
		for _, m := range batch {
			_, err := idempotent.Tx(ctx).ExecContext(ctx, "INSERT INTO ledger (cents) VALUES (? ->> 'cents')", string(m.Value))
			if err != nil {
				failed[m] = err
			}
		}
		return failed
	})

	err = handler(ctx, []*retry.Message{
		delivery(`{"event_id": "pay-1", "cents": 500}`),
		delivery(`{"event_id": "pay-1", "cents": 500}`),
		delivery(`{"event_id": "pay-2", "cents": -1}`),
		delivery(`{"event_id": "pay-3", "cents": 20}`),
	})
	failed, _ := errors.AsType[retry.BatchError](err)
	fmt.Println("failed:", len(failed))
	// Output:
	// failed: 1
	// total: 520
}

func ExampleMemory_Lease() {
	charge := func(_ context.Context, key string, cents int64) error {
		fmt.Println("charged", cents, "under", key)
		return nil
	}

	store, err := idempotent.NewMemory(100_000, idempotent.Config{ID: idempotent.JSONField("event_id")})
	check(err)

	handler := store.Lease(retry.JSON(func(ctx context.Context, m *retry.Message, p Payment) error {
		return charge(ctx, idempotent.Key(ctx, m), p.Cents)
	}))

	for range 3 {
		check(handler(context.Background(), delivery(`{"event_id": "pay-1", "cents": 500}`)))
	}
	// Output: charged 500 under 3d472401-c2b7-823a-92a0-c0711701f516
}

func ExampleDDL() {
	ddl, err := idempotent.DDL(idempotent.PostgreSQL, "")
	check(err)
	fmt.Print(ddl)
	// Output:
	// CREATE TABLE IF NOT EXISTS "processed_events" (
	//     event_key      UUID NOT NULL PRIMARY KEY,
	//     consumer_group VARCHAR(255) NOT NULL,
	//     topic          VARCHAR(255) NOT NULL,
	//     event_id       VARCHAR(255) NOT NULL,
	//     owner          BIGINT NOT NULL,
	//     done           BOOLEAN NOT NULL,
	//     expires_at     BIGINT NOT NULL,
	//     revision       BIGINT NOT NULL
	// );
	// CREATE INDEX IF NOT EXISTS "processed_events_expires_at" ON "processed_events" (expires_at);
}
