// Package billing is the application that the deployment examples share.
package billing

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// Main reads the flags and calls run, whose context ends at Ctrl-C or SIGTERM.
func Main(run func(context.Context, retry.Config) error) {
	brokers := flag.String("brokers", "localhost:9092", "comma-separated addresses")
	topic := flag.String("topic", "order-placed", "the main topic, which must exist")
	group := flag.String("group", "billing", "the consumer group")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, retry.Config{
		Cluster: topology.Cluster{Brokers: strings.Split(*brokers, ",")},
		Route:   topology.Route{Topic: *topic, Group: *group, Delays: []time.Duration{time.Second, time.Minute}},
	})
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// Order is a record's value, as in {"id": "A-1", "card": "flaky"}.
type Order struct{ ID, Card string }

// Charge pretends to take a payment. The card "flaky" fails at its first attempt.
func Charge(_ context.Context, m *retry.Message, o Order) error {
	if o.Card == "flaky" && m.Attempt() == 1 {
		return errors.New("gateway timeout")
	}
	fmt.Printf("charged %q on attempt %d\n", o.ID, m.Attempt())
	return nil
}
