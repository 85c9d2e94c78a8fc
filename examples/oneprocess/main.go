// Oneprocess consumes the main topic and its retries together. Start more copies to share the partitions.
//
//	go run ./examples/oneprocess -brokers localhost:9092
package main

import (
	"context"

	"github.com/reprise-kafka/reprise/examples/internal/billing"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

func main() { billing.Main(run) }

func run(ctx context.Context, cfg retry.Config) error {
	// Charge is called concurrently, but for one record of a key at a time.
	return retry.Run(ctx, cfg, retry.JSON(billing.Charge))
}
