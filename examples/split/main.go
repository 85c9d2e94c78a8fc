// Split runs the main topic and the retries in separate processes, which scale and fail apart.
//
//	go run ./examples/split -stages main
//	go run ./examples/split -stages retries
package main

import (
	"context"
	"flag"

	"github.com/reprise-kafka/reprise/examples/internal/billing"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

func main() {
	var stages retry.Stages
	flag.TextVar(&stages, "stages", retry.MainOnly, "main or retries")

	billing.Main(func(ctx context.Context, cfg retry.Config) error {
		cfg.Stages = stages // retry.MainOnly in one process, retry.RetriesOnly in the other
		return retry.Run(ctx, cfg, retry.JSON(billing.Charge))
	})
}
