package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

// trial is one run of the suite.
type trial struct {
	mode
	seed uint64
	dir  string // for the workers' logs
	out  io.Writer

	cluster *cluster // nil for planted bugs
	admin   admin
	feeds   []*feed
	workers []*process
	added   int          // partitions
	expiry  []audit.Span // shared with the last fault of that kind

	mu                sync.Mutex
	faults, overloads []audit.Fault
}

func (t *trial) say(format string, args ...any) {
	fmt.Fprintln(t.out, time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func (t *trial) route(topic string) route {
	return t.feeds[slices.IndexFunc(t.feeds, func(f *feed) bool { return f.Topic == topic })].route
}

// run returns nil if every guarantee held, and every planted bug was caught.
func (t *trial) run(ctx context.Context) (err error) {
	t.say("seed %d; logs in %s", t.seed, t.dir)
	stop, err := t.startKafka(ctx)
	if err != nil {
		return err
	}
	defer func() {
		for _, p := range t.workers {
			p.end(syscall.SIGKILL)
			err = errors.Join(err, p.crashed())
		}
		err = errors.Join(err, stop())
	}()
	client, err := kgo.NewClient(kgo.SeedBrokers(t.admin.Brokers...), kgo.MetadataMinAge(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	t.admin.client, t.admin.Admin = client, kadm.NewClient(client)
	t.say("Kafka is up")
	if err := t.prepare(ctx); err != nil {
		return err
	}
	t.say("%d workers are ready", len(t.workers))
	stopWatching := t.watchOverloads(ctx)
	defer stopWatching()
	if err := t.load(ctx); err != nil {
		return err
	}
	var failures []error
	if t.flat {
		failures = append(failures, t.reportTrends())
	}
	unfinished := t.settle(ctx)
	for _, p := range t.workers {
		patience, cancel := context.WithTimeout(ctx, 2*sessionTimeout)
		failures = append(failures, await(patience, p.healthy))
		cancel()
	}
	var stops sync.WaitGroup
	for _, p := range t.workers {
		stops.Go(func() { p.end(syscall.SIGTERM) })
	}
	stops.Wait()
	stopWatching()
	return errors.Join(append(failures, t.report(ctx, unfinished))...)
}

// startKafka starts real brokers or, for planted bugs, an embedded one.
func (t *trial) startKafka(ctx context.Context) (stop func() error, err error) {
	if t.planted {
		fake, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			return nil, err
		}
		t.admin.Brokers = fake.ListenAddrs()
		return func() error { fake.Close(); return nil }, nil
	}
	if t.cluster, err = startCluster(ctx); err != nil {
		return nil, err
	}
	t.admin.Brokers = t.cluster.Brokers
	return t.cluster.Close, nil
}

// prepare makes the main topics and starts the workers.
func (t *trial) prepare(ctx context.Context) error {
	var topics errgroup.Group
	for _, r := range routesOf(t.planted) {
		f := &feed{route: r, seed: t.seed, brokers: t.admin.Brokers}
		t.feeds = append(t.feeds, f)
		topics.Go(func() error {
			if err := t.admin.createTopic(ctx, r); err != nil || !r.Compacted {
				return err
			}
			return f.compact(ctx, t.admin.Kafka)
		})
	}
	if t.planted {
		t.workers = []*process{{dir: t.dir, assignment: assignment{Worker: 1, Seed: t.seed, Brokers: t.admin.Brokers, Planted: true}}}
	} else {
		topics.Go(func() error { return t.admin.allowWorkers(ctx) })
		for n := 1; n <= workers; n++ {
			t.workers = append(t.workers, &process{dir: t.dir, assignment: assignment{Worker: n, Seed: t.seed, Brokers: t.cluster.addresses(n)}})
		}
	}
	if err := topics.Wait(); err != nil {
		return err
	}
	for _, p := range t.workers {
		if err := p.start(); err != nil {
			return err
		}
	}
	for _, p := range t.workers {
		if err := await(ctx, p.healthy); err != nil {
			return err
		}
	}
	return nil
}

// load feeds the routes through all the storms, and for at least the mode's time.
func (t *trial) load(ctx context.Context) error {
	all, ctx := errgroup.WithContext(ctx)
	enough := make(chan struct{})
	for _, f := range t.feeds {
		all.Go(func() error { return f.run(ctx, t.rate, enough) })
	}
	all.Go(func() error {
		defer close(enough)
		end, random := time.Now().Add(t.lasts), rand.New(rand.NewPCG(t.seed, 0))
		for _, s := range t.storms(random) {
			if err := t.weather(ctx, s, random); err != nil {
				return err
			}
		}
		sleep(ctx, time.Until(end))
		return ctx.Err()
	})
	return all.Wait()
}

// settle waits for all work to end, and returns what is left of it by route. A route is finished when two looks in a
// row find no backlog and no new record.
func (t *trial) settle(ctx context.Context) [][]string {
	began, unfinished := time.Now(), make([][]string, len(t.feeds))
	var routes sync.WaitGroup
	for i, f := range t.feeds {
		routes.Go(func() {
			for before := int64(-1); sleep(ctx, 500*time.Millisecond); {
				once, cancel := context.WithTimeout(ctx, tryWithin)
				left, ends, err := t.admin.Backlog(once, f.Route)
				cancel()
				if err != nil {
					left = []string{err.Error()}
				}
				unfinished[i] = left
				if len(left) == 0 && ends == before || time.Since(began) > t.settles && len(left) > 0 {
					return
				}
				if before = ends; len(left) > 0 {
					before = -1
				}
			}
		})
	}
	routes.Wait()
	t.say("waited %s for the work to end", time.Since(began).Round(100*time.Millisecond))
	return unfinished
}
