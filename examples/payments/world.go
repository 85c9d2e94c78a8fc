package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"sync"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/topology"
)

type payment struct {
	EventID string `json:"event_id,omitempty"`
	Cents   int64  `json:"cents"`
}

// payments is what the producer sends: three payments, and one without an ID.
var payments = []payment{
	{"pay-1", 1000}, {"pay-2", 200}, {"pay-1", 1000}, {"pay-3", 30}, {"", 4}, {"pay-3", 30},
}

func send(ctx context.Context, cluster topology.Cluster, topic string) error {
	records := make([]kafka.Message, len(payments))
	for i, p := range payments {
		value, err := json.Marshal(p)
		if err != nil {
			return err
		}
		records[i].Value = value
	}
	writer := &kafka.Writer{Addr: kafka.TCP(cluster.Brokers...), Topic: topic, RequiredAcks: kafka.RequireAll, BatchSize: 1}
	return errors.Join(writer.WriteMessages(ctx, records...), writer.Close())
}

// openLedger gives the table no unique key, so that a repeat would show.
func openLedger(ctx context.Context, file string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", file+"?_pragma=journal_mode(wal)&_pragma=busy_timeout(5000)")
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS ledger (payment TEXT NOT NULL, cents INTEGER NOT NULL)"); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// provider stands for a payment API. It charges once for each idempotency key,
// and its answer to the first request never arrives.
type provider struct {
	mu      sync.Mutex
	charges map[string]int64
}

func (p *provider) charge(key string, cents int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.charges == nil {
		p.charges = map[string]int64{key: cents}
		return errors.New("the provider's answer was lost")
	}
	p.charges[key] = cents
	return nil
}

func (p *provider) total() (cents int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, charged := range p.charges {
		cents += charged
	}
	return cents
}
