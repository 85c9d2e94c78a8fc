// The extras contender is reprise with one optional package switched on. It is a
// program of its own so that their libraries add nothing to the plain one's memory.
package main

import (
	"context"
	"flag"
	"fmt"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
	"github.com/reprise-kafka/reprise/scripts/bench/probe"
	"github.com/reprise-kafka/reprise/scripts/bench/setup"
)

// remembered is fewer events than a run has, so that the cost of forgetting counts too.
const remembered = 100_000

func main() {
	flag.Parse()
	probe.Main(consume)
}

func consume(ctx context.Context, p *probe.Probe) error {
	cfg, handle := setup.Config(p), setup.Handler(p)
	switch mode := flag.Arg(0); mode {
	case "idempotent":
		store, err := idempotent.NewMemory(remembered, idempotent.Config{})
		if err != nil {
			return err
		}
		return retry.Run(ctx, cfg, store.Lease(handle))
	case "http":
		return runOverHTTP(ctx, cfg, p)
	case "metrics":
		return runScraped(ctx, cfg, handle)
	case "tracing": // Every call is sampled, and the spans are dropped where they would be sent.
		provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(tracetest.NewNoopExporter()))
		return retry.Run(ctx, cfg, telemetry.Trace(provider)(handle))
	default:
		return fmt.Errorf("unknown mode %q; use idempotent, http, metrics or tracing", mode)
	}
}
