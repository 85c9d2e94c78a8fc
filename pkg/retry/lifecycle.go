package retry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/reprise-kafka/reprise/pkg/internal/timing"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	// provisionsAtOnce keeps many new routes from timing out in the controller's queue.
	provisionsAtOnce = 4

	tendEvery  = time.Second
	slowRounds = 5 // of tending, between the costlier checks
)

// run provisions the route, consumes it until ctx ends, and drains it.
func (c *Consumer) run(ctx context.Context, client *wire.Client, turns *semaphore.Weighted) error {
	cfg, log := c.records.cfg, c.records.log
	state, warnings, err := provision(ctx, cfg, turns)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	for _, warning := range warnings {
		log.Warn().Msg(warning)
	}

	var stages []*stage
	for _, e := range c.pipelines() {
		stop := e.start(ctx, client, slices.DeleteFunc(state.Stages(), func(s topology.Stage) bool { return c.reader(s) != e }))
		defer stop()
		stages = append(stages, e.stages...)
	}
	close(c.started)

	// No call may start once any stage has begun to drain, so the pipelines hear of the end before the stages do.
	all, ctx := errgroup.WithContext(ctx)
	members, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	for _, s := range stages {
		all.Go(func() error { return s.run(members) })
	}
	all.Go(func() error { return c.awaitGroups(ctx, stages) })
	<-ctx.Done()
	for _, e := range c.pipelines() {
		e.locked(e.beginShutdown)
	}
	leave()
	return all.Wait()
}

func provision(ctx context.Context, cfg Config, turns *semaphore.Weighted) (topology.State, []string, error) {
	if err := turns.Acquire(ctx, 1); err != nil {
		return topology.State{}, nil, err
	}
	defer turns.Release(1)
	defer time.AfterFunc(2*time.Second, func() {
		cfg.Logger.Warn().Msgf("waiting for Kafka at %s to set up %s", strings.Join(cfg.Cluster.Brokers, ", "), cfg.Route.Topic)
	}).Stop()
	route, options := cfg.Topology()
	return topology.Provision(ctx, cfg.Cluster, route, options)
}

// reader returns the pipeline that consumes a stage in this process, or nil.
func (c *Consumer) reader(s topology.Stage) *pipeline {
	switch selected := c.records.cfg.Stages; {
	case s.Kind == topology.Main && selected != RetriesOnly, s.Kind == topology.Retry && selected != MainOnly:
		return c.records
	case s.Kind == topology.DeadLetter:
		return c.deadLetters
	}
	return nil
}

// awaitGroups marks the consumer ready once its stages have joined their groups, or returns why one never will.
func (c *Consumer) awaitGroups(ctx context.Context, stages []*stage) error {
	joins, ctx := errgroup.WithContext(ctx)
	for _, s := range stages {
		if s.Retired {
			continue
		}
		joins.Go(func() error {
			select {
			case err := <-s.startup:
				return err
			case <-ctx.Done():
				return errStopped
			}
		})
	}
	switch err := joins.Wait(); {
	case err == nil:
		close(c.ready)
	case !errors.Is(err, errStopped):
		return fmt.Errorf("starting %s: %w", c.records.cfg.Route.Topic, err)
	}
	return nil
}

var errStopped = errors.New("stopped")

// start readies the pipeline for its stages, and returns what ends it once they have drained.
func (e *pipeline) start(ctx context.Context, client *wire.Client, stages []topology.Stage) (stop func()) {
	var cancel context.CancelFunc
	e.locked(func(instant) {
		e.values, e.client = context.WithoutCancel(ctx), client
		e.ctx, cancel = context.WithCancel(e.values)
		e.producer = e.newProducer()
		for _, s := range stages {
			e.stages = append(e.stages, e.newStage(s))
		}
	})
	e.background.Go(e.tend)
	return func() {
		cancel()
		e.producer.Close()
		e.background.Wait()
		e.locked(func(instant) {
			e.watchAt, e.recheckAt = 0, 0
			if e.timer != nil {
				e.timer.Close()
			}
		})
		e.journal.summarize()
	}
}

func (e *pipeline) beginShutdown(now instant) {
	e.stopping = true
	e.splitStreaks(now)
}

// tend does what no event calls for.
func (e *pipeline) tend() {
	// All routes of a process wake at the same moments, which keeps an idle one cheap.
	for round := 1; timing.Sleep(e.ctx, time.Until(time.Now().Truncate(tendEvery).Add(tendEvery))); round++ {
		e.locked(e.inspect)
		e.watchGrowth()
		if round%slowRounds == 0 {
			e.watchTopicIDs()
			e.journal.summarize()
		}
	}
}
