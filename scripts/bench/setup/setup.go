// Package setup is what the two reprise contenders share.
package setup

import (
	"context"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/scripts/bench/probe"
	"github.com/reprise-kafka/reprise/topology"
)

// Config has the library's defaults, apart from Concurrency, and Timeout in a workload whose calls hang.
func Config(p *probe.Probe) retry.Config {
	return retry.Config{
		Cluster:     topology.Cluster{Brokers: p.Brokers},
		Route:       topology.Route{Topic: p.Topic, Group: p.Group, Delays: p.Delays},
		Concurrency: p.Concurrency,
		Timeout:     p.Timeout,
	}
}

// Handler passes each record to the probe.
func Handler(p *probe.Probe) retry.Handler {
	return func(ctx context.Context, m *retry.Message) error { return p.Handle(ctx, probe.JobOf(m.Value)) }
}
