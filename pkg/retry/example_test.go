package retry_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// Run calls the handler concurrently, up to 32 calls at once by default, so whatever it shares needs a lock. Records
// with the same key are called one at a time.
func Example() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1")

	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()

	cfg := retry.Config{
		Cluster: cluster,
		Route: topology.Route{
			Topic:  "order-placed",
			Group:  "billing",
			Delays: []time.Duration{10 * time.Millisecond, 50 * time.Millisecond},
		},
	}
	// The handler is called concurrently, but one call at a time for each key.
	err := retry.Run(ctx, cfg, func(_ context.Context, m *retry.Message) error {
		fmt.Printf("%s: attempt %d, from %s\n", m.Key, m.Attempt(), m.Position().Topic)
		if m.Attempt() < 3 {
			return errors.New("gateway timeout")
		}
		cancel() // ends the example
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// order-1: attempt 1, from order-placed
	// order-1: attempt 2, from order-placed-retry-0
	// order-1: attempt 3, from order-placed-retry-1
}

// The handler is called concurrently, so it counts with an atomic.
func ExampleRun() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1", "order-2", "order-3")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	var charged atomic.Int64
	cfg := retry.Config{Cluster: cluster, Route: topology.Route{Topic: "order-placed", Group: "billing"}}
	err := retry.Run(ctx, cfg, func(context.Context, *retry.Message) error {
		if charged.Add(1) == 3 {
			cancel() // Run drains, commits and returns nil
		}
		return nil
	})
	fmt.Println(charged.Load(), err)
	// Output: 3 <nil>
}

func ExampleRunAll() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1")
	publish(cluster, "order-refunded", "order-2")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var handled atomic.Int64
	handle := func(_ context.Context, m *retry.Message) error {
		fmt.Printf("%s: %s\n", m.Origin().Topic, m.Key)
		if handled.Add(1) == 2 {
			cancel()
		}
		return nil
	}

	var consumers []*retry.Consumer
	for _, topic := range []string{"order-placed", "order-refunded"} {
		c, err := retry.New(retry.Config{Cluster: cluster, Route: topology.Route{Topic: topic, Group: "billing"}}, handle)
		if err != nil {
			log.Panic(err)
		}
		consumers = append(consumers, c)
	}
	if err := retry.RunAll(ctx, consumers...); err != nil {
		log.Panic(err)
	}
	// Unordered output:
	// order-placed: order-1
	// order-refunded: order-2
}

func ExampleRunBatch() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1", "order-2", "order-3")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cfg := billingConfig()
	cfg.Cluster, cfg.Route.Delays = cluster, []time.Duration{10 * time.Millisecond}
	charge := func(m *retry.Message) error {
		fmt.Printf("%s, attempt %d\n", m.Key, m.Attempt())
		if m.Attempt() == 2 {
			cancel()
		} else if string(m.Key) == "order-2" {
			return errGateway
		}
		return nil
	}

	cfg.Batch = retry.Batch{Size: 500, Wait: 20 * time.Millisecond}
	err := retry.RunBatch(ctx, cfg, func(_ context.Context, batch []*retry.Message) error {
		failed := retry.BatchError{}
		for _, m := range batch {
			if err := charge(m); err != nil {
				failed[m] = err
			}
		}
		return failed // if it is empty, all have succeeded
	})
	if err != nil {
		log.Panic(err)
	}
	// Unordered output:
	// order-1, attempt 1
	// order-2, attempt 1
	// order-3, attempt 1
	// order-2, attempt 2
}

func ExampleConfig_deadLetterHandler() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cfg := billingConfig()
	cfg.Cluster = cluster
	alert := func(_ context.Context, text string) error {
		fmt.Println(text)
		cancel()
		return nil
	}

	cfg.DeadLetterHandler = func(ctx context.Context, m *retry.Message) error {
		failure := m.Failure()
		return alert(ctx, fmt.Sprintf("%s is dead (%s): %s", m.Origin(), failure.Reason, failure.Error))
	}
	if err := retry.Run(ctx, cfg, failWith(retry.Permanent(errDeclined))); err != nil {
		log.Panic(err)
	}
	// Output: order-placed-0@0 is dead (permanent): card declined
}

func ExampleConfig_recovererHeaders() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cfg := billingConfig()
	cfg.Cluster, cfg.OnEvent = cluster, func(retry.Event) { cancel() }

	cfg.RecovererHeaders = true
	if err := retry.Run(ctx, cfg, failWith(retry.Permanent(errDeclined))); err != nil {
		log.Panic(err)
	}

	reader, err := kgo.NewClient(kgo.SeedBrokers(cluster.Brokers...), kgo.ConsumeTopics("order-placed.DLT"), kgo.DisableClientMetrics())
	if err != nil {
		log.Panic(err)
	}
	defer reader.Close()
	for _, h := range reader.PollFetches(context.Background()).Records()[0].Headers {
		if strings.HasSuffix(h.Key, "-message") || strings.HasSuffix(h.Key, "-topic") {
			fmt.Printf("%s: %s\n", h.Key, h.Value)
		}
	}
	// Output:
	// kafka_dlt-exception-message: card declined
	// kafka_dlt-original-topic: order-placed
}

// The route was called billing, and is now called payments.
func ExampleConfig_formerGroups() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1")
	cfg := billingConfig()
	cfg.Cluster, cfg.Route.Delays = cluster, []time.Duration{10 * time.Millisecond}
	runForOneCall := func(result error) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		if err := retry.Run(ctx, cfg, func(_ context.Context, m *retry.Message) error {
			fmt.Printf("%s: %s, attempt %d\n", m.Group(), m.Key, m.Attempt())
			cancel()
			return result
		}); err != nil {
			log.Panic(err)
		}
	}
	cfg.Stages = retry.MainOnly // leaves the retry unfinished
	runForOneCall(errGateway)
	cfg.Stages = retry.AllStages

	cfg.Route.Group, cfg.Route.FormerGroups = "payments", []string{"billing"}
	runForOneCall(nil)
	// Output:
	// billing: order-1, attempt 1
	// payments: order-1, attempt 2
}
