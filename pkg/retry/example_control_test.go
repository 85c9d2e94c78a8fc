package retry_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func ExampleConfig_onEvent() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cfg := billingConfig()
	cfg.Cluster, cfg.Route.Delays = cluster, []time.Duration{10 * time.Millisecond}

	cfg.OnEvent = func(e retry.Event) {
		fmt.Printf("%s, attempt %d: %s to %s\n", e.Message.Key, e.Attempt, e.Outcome, e.To)
		if e.Outcome == retry.DeadLettered {
			cancel()
		}
	}
	if err := retry.Run(ctx, cfg, failWith(errGateway)); err != nil {
		log.Panic(err)
	}
	// Unordered output:
	// order-1, attempt 1: retried to order-placed-retry-0
	// order-1, attempt 2: dead-lettered to order-placed.DLT
}

func ExampleConfig_logger() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cfg := billingConfig()
	cfg.Cluster, cfg.OnEvent = cluster, func(retry.Event) { cancel() }

	cfg.Logger = new(zerolog.New(os.Stdout).Level(zerolog.ErrorLevel))
	if err := retry.Run(ctx, cfg, failWith(retry.Permanent(errDeclined))); err != nil {
		log.Panic(err)
	}
	// Output:
	// {"level":"error","topic":"order-placed","group":"billing","error":"card declined","attempt":1,"reason":"permanent","message":"order-placed-0@0 moved to order-placed.DLT"}
}

func ExampleConfig_rateLimit() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1", "order-2", "order-3")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cfg := billingConfig()
	cfg.Cluster = cluster

	cfg.RateLimit = 20 // records a second
	var calls atomic.Int64
	began := time.Now()
	err := retry.Run(ctx, cfg, func(context.Context, *retry.Message) error {
		if calls.Add(1) == 3 {
			fmt.Println("the third call waited 100ms:", time.Since(began) >= 100*time.Millisecond)
			cancel()
		}
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: the third call waited 100ms: true
}

func ExampleConsumer_Pause() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cfg := billingConfig()
	cfg.Cluster = cluster
	c, err := retry.New(cfg, func(_ context.Context, m *retry.Message) error {
		fmt.Printf("handled %s\n", m.Key)
		cancel()
		return nil
	})
	if err != nil {
		log.Panic(err)
	}

	c.Pause()
	go func() {
		<-c.Ready()
		fmt.Println(c.Stats().Flow)
		c.Resume()
	}()
	if err := c.Run(ctx); err != nil {
		log.Panic(err)
	}
	// Output:
	// paused
	// handled order-1
}

// The route has a single attempt, and the outage does not spend it.
func ExampleDown() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cfg := billingConfig()
	cfg.Cluster, cfg.Route.Attempts = cluster, 1

	var calls atomic.Int64
	err := retry.Run(ctx, cfg, func(_ context.Context, m *retry.Message) error {
		if calls.Add(1) < 4 {
			return retry.Down(errors.New("connection refused"))
		}
		fmt.Printf("call %d is still attempt %d\n", calls.Load(), m.Attempt())
		cancel()
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: call 4 is still attempt 1
}

// Under Strict, the second record of a key waits for the retry of the first.
func ExampleOrder() {
	cluster, stop := localKafka()
	defer stop()
	publish(cluster, "order-placed", "order-1", "order-1")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cfg := billingConfig()
	cfg.Cluster, cfg.Route.Delays = cluster, []time.Duration{10 * time.Millisecond}

	cfg.Order = retry.Strict
	err := retry.Run(ctx, cfg, func(_ context.Context, m *retry.Message) error {
		fmt.Printf("%s, attempt %d\n", m.Origin(), m.Attempt())
		if m.Origin().Offset == 1 {
			cancel()
		} else if m.Attempt() == 1 {
			return errGateway
		}
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// order-placed-0@0, attempt 1
	// order-placed-0@0, attempt 2
	// order-placed-0@1, attempt 1
}

// A program keeps its own consumer of the main topic, and hands over only the records that fail.
func ExampleConsumer_Forward() {
	cluster, stop := localKafka()
	defer stop()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cfg := billingConfig()
	cfg.Cluster, cfg.Route.Delays = cluster, []time.Duration{10 * time.Millisecond}

	cfg.Stages = retry.RetriesOnly
	retried := make(chan *retry.Message, 1)
	c, err := retry.New(cfg, func(_ context.Context, m *retry.Message) error {
		retried <- m
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	go func() {
		defer cancel()
		fetched := kafka.Message{Topic: "order-placed", Offset: 17}
		if err := c.Forward(ctx, fetched, errGateway); err != nil {
			log.Panic(err) // and do not commit it
		}
		m := <-retried
		fmt.Printf("%s, attempt %d, after %s\n", m.Origin(), m.Attempt(), m.Failure().Error)
	}()
	if err := c.Run(ctx); err != nil {
		log.Panic(err)
	}
	// Output: order-placed-0@17, attempt 2, after gateway timeout
}
