package retry_test

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

// fleet is the routes of one process, under RunAll. Its goroutines carry its name as a profiler label.
type fleet struct {
	tb        testing.TB
	name      string
	consumers []*retry.Consumer
	stop      func()
}

// startFleet runs copies of cfg on the topics name-0, name-1, ..., and returns once it owns all their partitions.
func startFleet(tb testing.TB, name string, routes int, cfg retry.Config, h retry.Handler) *fleet {
	tb.Helper()
	f := &fleet{tb: tb, name: name}
	cfg.Logger = new(zerolog.Nop())
	for i := range routes {
		cfg.Route.Topic, cfg.Route.Group = fmt.Sprint(name, "-", i), fmt.Sprint(name, "-group-", i)
		c, err := retry.New(cfg, h)
		if err != nil {
			tb.Fatal(err)
		}
		f.consumers = append(f.consumers, c)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		pprof.Do(ctx, pprof.Labels("fleet", name), func(ctx context.Context) {
			if err := retry.RunAll(ctx, f.consumers...); err != nil {
				tb.Error(err)
			}
		})
	})
	f.stop = func() { cancel(); running.Wait() }
	tb.Cleanup(f.stop)
	f.await("every partition to be owned", func() bool {
		return f.sum(func(s retry.StageStats) int { return s.Partitions }) == routes*cfg.Route.Partitions*(1+len(cfg.Route.Delays))
	})
	return f
}

func (f *fleet) await(what string, done func() bool) {
	f.tb.Helper()
	for limit := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if f.tb.Failed() || time.Now().After(limit) {
			f.tb.Fatalf("gave up waiting for %s, with %d goroutines", what, f.goroutines())
		}
	}
}

func (f *fleet) sum(of func(retry.StageStats) int) (n int) {
	for _, c := range f.consumers {
		for _, s := range c.Stats().Stages {
			n += of(s)
		}
	}
	return n
}

func (f *fleet) awaitOutcomes(outcome retry.Outcome, n int) {
	f.tb.Helper()
	f.await(fmt.Sprint(n, " records ", outcome), func() bool {
		return f.sum(func(s retry.StageStats) int { return int(s.Outcomes[outcome]) }) >= n
	})
}

func (f *fleet) goroutines() (n int) {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder takes everything
	stacks := regexp.MustCompile(`(?m)^(\d+) @.*\n# labels: \{"fleet":"` + f.name + `"\}`)
	for _, stack := range stacks.FindAllStringSubmatch(profile.String(), -1) {
		count, _ := strconv.Atoi(stack[1]) // it is digits
		n += count
	}
	return n
}

// connections counts those that an embedded cluster has open.
type connections struct{ open atomic.Int64 }

func (c *connections) listen(network, address string) (net.Listener, error) {
	l, err := new(net.ListenConfig).Listen(context.Background(), network, address)
	return countedListener{l, c}, err
}

type countedListener struct {
	net.Listener
	*connections
}

func (l countedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.open.Add(1)
	return countedConn{conn, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
}

type countedConn struct {
	net.Conn
	uncount func()
}

func (c countedConn) Close() error {
	c.uncount()
	return c.Conn.Close()
}

// The limits name only routes and brokers. Connections are at their peak, since unused ones stay open for a minute.
func TestConnectionsAndGoroutinesGrowWithRoutesAndBrokersNotPartitions(t *testing.T) {
	t.Parallel()
	const brokers = 3
	for name, c := range map[string]struct{ routes, partitions int }{
		"narrow": {1, 3},
		"wide":   {1, 1000},
		"many":   {50, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var conns connections
			fake := newFake(t, kfake.NumBrokers(brokers), kfake.ListenFn(conns.listen))
			r := rigOn(t, retrytest.BrokerAt(t, fake.ListenAddrs()...), 1, soon, soon, soon)
			cfg := retry.Config{Cluster: r.cfg.Cluster, Route: topology.Route{Delays: r.cfg.Route.Delays, Partitions: c.partitions}}
			f := startFleet(t, name, c.routes, cfg, fail)
			for i := range c.routes {
				r.fill(fmt.Sprint(name, "-", i), c.partitions, c.partitions, 10)
			}
			f.awaitOutcomes(retry.DeadLettered, c.routes*c.partitions) // so every partition of every stage has been used

			t.Logf("%d connections, %d goroutines", conns.open.Load(), f.goroutines())
			atMost(t, "connections", int(conns.open.Load()), c.routes*(16+12*brokers))
			f.await("the handlers' goroutines to end", func() bool { return f.goroutines() <= c.routes*(24+8*brokers) })
			if f.goroutines() < c.routes {
				t.Error("the goroutines are not being counted")
			}
			f.stop()
			f.await("every goroutine to end", func() bool { return f.goroutines() == 0 })
		})
	}
}

func TestAThousandPartitionsStayWithinTheMemorySetting(t *testing.T) {
	t.Parallel()
	const partitions, records, size = 1000, 1000, 6000
	r, _ := newFakeRig(t, 3, partitions, soon, never, never)
	r.cfg.MemoryBytes = 4 << 20
	r.fill(r.topic, partitions, records, size)
	p := r.startBare(fail)
	peak := p.watchMemory()

	p.awaitCount(retry.Retried, 2*records) // they all wait in the second tier now
	atMost(t, "bytes held", peak(), r.cfg.MemoryBytes+fillBatch)
	p.await("the waiting records to be let go", func() bool { return p.Stats().MemoryBytes == 0 })
}
