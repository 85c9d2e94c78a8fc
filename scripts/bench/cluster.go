//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/Shopify/toxiproxy/v2/toxics"

	"github.com/reprise-kafka/reprise/scripts/internal/proxied"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

// network describes a cluster that the benchmark starts. The zero value is one broker.
type network struct {
	nodes   int           // 0 means 1, or 3 with latency
	latency time.Duration // added to each answer to a contender; the feed and replication get none
}

// cluster is where the benchmark and the contenders find the brokers.
type cluster struct {
	direct, forContenders []string
}

// with runs f on a new cluster.
func (n network) with(ctx context.Context, f func(cluster) error) (err error) {
	// Without a short delay, the files of several runs would lie on the disk together.
	options := localkafka.Options{Brokers: n.nodes, Heap: "1g", Fast: true, Properties: []string{"log.segment.delete.delay.ms=1000"}}
	if n.latency > 0 {
		options.Brokers, options.Listeners = cmp.Or(n.nodes, 3), []string{"SLOW:PLAINTEXT"}
	}
	started, err := proxied.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, started.Close()) }()
	if n.latency == 0 {
		return f(cluster{started.Brokers, started.Brokers})
	}
	delay := &toxics.LatencyToxic{Latency: n.latency.Milliseconds()}
	if err := proxied.Poison(started.Proxies[0], "downstream", "latency", delay); err != nil {
		return err
	}
	return f(cluster{started.Brokers, started.Addresses(0)})
}
