// The reprise contender runs the library alone. An argument of json, batch or
// strict switches on that one feature.
package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/scripts/bench/probe"
	"github.com/reprise-kafka/reprise/scripts/bench/setup"
)

func main() {
	flag.Parse()
	probe.Main(consume)
}

func consume(ctx context.Context, p *probe.Probe) error {
	cfg, handle := setup.Config(p), setup.Handler(p)
	switch mode := flag.Arg(0); mode {
	case "":
		return retry.Run(ctx, cfg, handle)
	case "strict":
		cfg.Order = retry.Strict
		return retry.Run(ctx, cfg, handle)
	case "json":
		return retry.Run(ctx, cfg, retry.JSON(func(ctx context.Context, _ *retry.Message, job probe.Job) error {
			return p.Handle(ctx, job)
		}))
	case "batch":
		consumer, err := retry.NewBatch(cfg, inBatches(p))
		if err != nil {
			return err
		}
		return consumer.Run(ctx)
	default:
		return fmt.Errorf("unknown mode %q; use json, batch or strict", mode)
	}
}

func inBatches(p *probe.Probe) retry.BatchHandler {
	return func(ctx context.Context, batch []*retry.Message) error {
		var failed retry.BatchError
		for _, m := range batch {
			if err := p.Handle(ctx, probe.JobOf(m.Value)); err != nil {
				if failed == nil {
					failed = retry.BatchError{}
				}
				failed[m] = err
			}
		}
		if failed == nil {
			return nil
		}
		return failed
	}
}
