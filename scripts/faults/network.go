package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
	"github.com/reprise-kafka/reprise/scripts/internal/proxied"
)

// halfOpen is a toxic that silences for good, without closing them, the connections that exist before a time.
type halfOpen struct{ Before time.Time }

func (t *halfOpen) Pipe(stub *toxics.ToxicStub) {
	if time.Now().After(t.Before) {
		new(toxics.NoopToxic).Pipe(stub)
		return
	}
	stub.State = t
	new(toxics.TimeoutToxic).Pipe(stub)
}

// Cleanup closes a connection that has lost bytes.
func (t *halfOpen) Cleanup(stub *toxics.ToxicStub) {
	if stub.State != nil {
		stub.Close()
	}
}

func init() { toxics.Register("half_open", new(halfOpen)) }

// links draws a worker, and its proxies to one broker or to all.
func (t *trial) links(random *rand.Rand, f *audit.Fault) []*toxiproxy.Proxy {
	proxies := t.cluster.Proxies[t.victim(random, f).Worker-1]
	if n := random.IntN(2 * brokers); n < brokers {
		f.Detail = fmt.Sprint("to broker ", n+1)
		return proxies[n : n+1]
	}
	f.Detail = "to all brokers"
	return proxies
}

// cut closes connections and refuses new ones for a while.
func cut(ctx context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	proxies := t.links(random, f)
	for _, p := range proxies {
		p.Stop()
	}
	sleep(ctx, between(random, 0, 3*time.Second))
	for _, p := range proxies {
		if err := p.Start(); err != nil {
			return err
		}
	}
	return nil
}

// stall holds back requests or answers and then delivers them late, at times after the worker has lost its partitions.
func stall(ctx context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	lasts := between(random, time.Second, sessionTimeout+3*time.Second)
	return t.poison(ctx, random, f, "latency", &toxics.LatencyToxic{Latency: lasts.Milliseconds()}, lasts)
}

// leaveHalfOpen silences the present connections in one direction, while new ones work.
func leaveHalfOpen(ctx context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	toxic := &halfOpen{Before: time.Now().Add(500 * time.Millisecond)}
	return t.poison(ctx, random, f, "half_open", toxic, between(random, 2*time.Second, 12*time.Second))
}

func (t *trial) poison(ctx context.Context, random *rand.Rand, f *audit.Fault, kind string, toxic toxics.Toxic, lasts time.Duration) error {
	proxies, stream := t.links(random, f), pick(random, "upstream", "downstream")
	f.Detail += ", " + stream
	if err := proxied.Poison(proxies, stream, kind, toxic); err != nil {
		return err
	}
	sleep(ctx, lasts)
	for _, p := range proxies {
		p.Toxics.ResetToxics(ctx)
	}
	return nil
}
