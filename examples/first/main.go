// First is the README's example. It expects a broker on localhost:9092 with the topic order-placed.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

type Order struct {
	ID    string
	Cents int
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	cfg := retry.Config{
		Cluster: topology.Cluster{Brokers: []string{"localhost:9092"}},
		Route: topology.Route{
			Topic:  "order-placed",
			Group:  "billing",
			Delays: []time.Duration{10 * time.Second, time.Minute, 10 * time.Minute},
		},
	}
	// The handler is called concurrently, but for one record of a key at a time.
	err := retry.Run(ctx, cfg, retry.JSON(func(ctx context.Context, m *retry.Message, order Order) error {
		if order.Cents < 0 {
			return retry.Permanent(errors.New("negative amount")) // to order-placed.DLT at once
		}
		return charge(ctx, order, m.ID()) // an error sends it to the next retry topic
	}))
	if err != nil {
		log.Panic(err)
	}
}

func charge(_ context.Context, order Order, idempotencyKey string) error {
	log.Printf("charging %d cents for %q under the key %s", order.Cents, order.ID, idempotencyKey)
	return nil
}
