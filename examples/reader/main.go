// Reader adds retries to an existing kafka-go loop, which keeps the main topic and hands over its failures.
//
//	go run ./examples/reader -brokers localhost:9092
package main

import (
	"context"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/examples/internal/billing"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

func main() { billing.Main(run) }

func run(ctx context.Context, cfg retry.Config) error {
	handle := retry.JSON(billing.Charge)
	cfg.Stages = retry.RetriesOnly
	retries, err := retry.New(cfg, handle)
	if err != nil {
		return err
	}
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: cfg.Cluster.Brokers,
		Topic:   cfg.Route.Topic,
		GroupID: cfg.Route.Group,
		MaxWait: time.Second, // Close waits this long for an idle fetch.
	})
	defer reader.Close()

	both, running := errgroup.WithContext(ctx)
	both.Go(func() error { return retries.Run(running) })
	both.Go(func() error { return consume(running, reader, handle, retries) })
	if err := both.Wait(); ctx.Err() == nil {
		return err
	}
	return nil // asked to stop
}

// consume is the existing loop. The call to Forward is all that is new.
func consume(ctx context.Context, reader *kafka.Reader, handle retry.Handler, retries *retry.Consumer) error {
	for {
		m, err := reader.FetchMessage(ctx)
		if err != nil {
			return err
		}
		if failure := handle(ctx, retry.NewMessage(m)); failure != nil {
			if err := retries.Forward(ctx, m, failure); err != nil {
				return err // m is not stored, so stop without committing it
			}
		}
		if err := reader.CommitMessages(ctx, m); err != nil {
			return err
		}
	}
}
