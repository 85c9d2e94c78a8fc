package telemetry_test

import (
	"context"
	"log"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
	"github.com/reprise-kafka/reprise/topology"
)

func Example() {
	cfg := retry.Config{
		Cluster: topology.Cluster{Brokers: []string{"localhost:9092"}},
		Route:   topology.Route{Topic: "order-placed", Group: "billing"},
	}
	if err := consume(context.Background(), cfg, func(context.Context, *retry.Message) error { return nil }); err != nil {
		log.Fatal(err)
	}
}

func consume(ctx context.Context, cfg retry.Config, handle retry.Handler) error {
	consumer, err := retry.New(cfg, retry.Chain(handle, telemetry.Trace(nil)))
	if err != nil {
		return err
	}
	pages, err := telemetry.Handler([]*retry.Consumer{consumer})
	if err != nil {
		return err
	}
	listener, err := telemetry.Listen("") // 127.0.0.1:9464
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx)) // outlives the drain
	defer stop()
	go func() {
		if err := telemetry.Serve(serving, listener, pages); err != nil {
			log.Print(err)
		}
	}()
	return consumer.Run(ctx)
}
