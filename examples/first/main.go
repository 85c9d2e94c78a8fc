// First is the README's example. It needs the topic order-placed, which `reprise demo --keep` leaves on its broker.
//
//	go run ./examples/first -brokers localhost:9092
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

type Order struct {
	Card  string
	Cents int
}

func main() {
	addresses := flag.String("brokers", "localhost:9092", "comma-separated addresses")
	flag.Parse()
	brokers := strings.Split(*addresses, ",")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)

	cfg := retry.Config{
		Cluster: topology.Cluster{Brokers: brokers}, // such as []string{"localhost:9092"}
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
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func charge(_ context.Context, order Order, idempotencyKey string) error {
	if order.Card == "poison" {
		return errors.New("gateway timeout")
	}
	log.Printf("charged %d cents under the key %s", order.Cents, idempotencyKey)
	return nil
}
