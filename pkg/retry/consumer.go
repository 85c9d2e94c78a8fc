package retry

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// Run consumes a route with h. It creates the retry and dead-letter topics that are missing, and blocks until ctx
// ends; then it drains and returns nil. It returns an error if cfg is invalid, and within 30 seconds if the cluster
// is unreachable, refuses it, or lacks the main topic. After that it waits out any outage.
func Run(ctx context.Context, cfg Config, h Handler) error {
	c, err := New(cfg, h)
	if err != nil {
		return err
	}
	return c.Run(ctx)
}

// RunBatch is [Run] for a handler that takes batches, within the limits of [Config.Batch].
func RunBatch(ctx context.Context, cfg Config, h BatchHandler) error {
	c, err := NewBatch(cfg, h)
	if err != nil {
		return err
	}
	return c.Run(ctx)
}

// Consumer is a route with its handler, for programs that need more than [Run]. Its methods are safe for concurrent
// use.
type Consumer struct {
	records     *pipeline // the main topic and the retries
	deadLetters *pipeline // nil without a dead-letter handler

	used                    atomic.Bool
	started, ready, stopped chan struct{}
}

// New checks cfg and returns a consumer that does nothing until [Consumer.Run].
func New(cfg Config, h Handler) (*Consumer, error) {
	var misplaced error
	if cfg.Batch != (Batch{}) {
		misplaced = &topology.FieldError{Field: "Batch", Problem: "applies only to a BatchHandler; use NewBatch, or leave it out"}
	}
	return newConsumer(cfg, h, nil, misplaced)
}

// NewBatch is [New] for a handler that takes batches, within the limits of [Config.Batch].
func NewBatch(cfg Config, h BatchHandler) (*Consumer, error) {
	cfg.Batch.Size = cmp.Or(cfg.Batch.Size, 100)
	return newConsumer(cfg, nil, h, nil)
}

func newConsumer(cfg Config, h Handler, batches BatchHandler, problem error) (*Consumer, error) {
	if h == nil && batches == nil {
		problem = errors.Join(problem, &topology.FieldError{Field: "Handler", Problem: "is required"})
	}
	if err := errors.Join(cfg.Validate(), problem); err != nil {
		return nil, err
	}
	cfg = cfg.withDefaults()
	log := cfg.Logger.With().Str("topic", cfg.Route.Topic).Str("group", cfg.Route.Group).Logger()
	c := &Consumer{started: make(chan struct{}), ready: make(chan struct{}), stopped: make(chan struct{})}
	if cfg.DeadLetterHandler != nil && cfg.Stages != MainOnly {
		own := cfg
		own.Concurrency, own.Order, own.MemoryBytes = 1, ByKey, cfg.MemoryBytes/8
		own.Batch, own.RateLimit, own.Breaker, own.OnEvent = Batch{}, 0, false, nil
		own.Route.InPlace = nil
		c.deadLetters = newPipeline(own, &policy{repeatForever: true}, log)
		c.deadLetters.handler = cfg.DeadLetterHandler
		cfg.MemoryBytes -= own.MemoryBytes
	}
	c.records = newPipeline(cfg, newPolicy(cfg), log)
	c.records.handler, c.records.batches = h, batches
	return c, nil
}

// Run is like the function [Run]. A consumer runs only once.
func (c *Consumer) Run(ctx context.Context) error { return RunAll(ctx, c) }

// RunAll runs several consumers, which share their connections where their clusters are equal. If one cannot start,
// the others drain and its error is returned.
func RunAll(ctx context.Context, consumers ...*Consumer) error {
	var routes []topology.Route
	for _, c := range consumers {
		if c.used.Swap(true) {
			return errors.New("a consumer runs only once; make another with New")
		}
		defer close(c.stopped)
		routes = append(routes, c.records.cfg.Route)
	}
	clients := make([]*wire.Client, len(consumers))
	for i, c := range consumers {
		cluster := c.records.cfg.Cluster
		if first := slices.IndexFunc(consumers, func(other *Consumer) bool { return other.on(cluster) }); first >= 0 && first < i {
			clients[i] = clients[first]
			continue
		}
		if err := validateTogether(consumers, routes, cluster); err != nil {
			return err
		}
		clients[i] = wire.New(cluster)
		defer clients[i].Close()
	}
	turns := semaphore.NewWeighted(provisionsAtOnce)
	all, ctx := errgroup.WithContext(ctx)
	for i, c := range consumers {
		all.Go(func() error { return c.run(ctx, clients[i], turns) })
	}
	return all.Wait()
}

func (c *Consumer) on(cluster topology.Cluster) bool {
	own := c.records.cfg.Cluster
	return own.TLS == cluster.TLS && own.ClientID == cluster.ClientID && slices.Equal(own.Brokers, cluster.Brokers) &&
		reflect.DeepEqual(own.SASL, cluster.SASL)
}

// validateTogether checks the routes that run on one cluster. A route's two halves may be separate consumers.
func validateTogether(consumers []*Consumer, routes []topology.Route, cluster topology.Cluster) error {
	routes = slices.Clone(routes)
	for i, c := range consumers {
		if !c.on(cluster) || c.records.cfg.Stages == RetriesOnly {
			routes[i] = topology.Route{} // passed over, and the others keep their numbers
		}
	}
	return topology.ValidateRoutes(routes...)
}

// Ready is closed once the topics exist and every stage has joined its group. It stays open if Run fails.
func (c *Consumer) Ready() <-chan struct{} { return c.ready }

// Pause starts no more handler calls until [Consumer.Resume]. Running calls and the dead-letter handler go on,
// and the partitions stay owned.
func (c *Consumer) Pause() { c.setPaused(true) }

// Resume undoes [Consumer.Pause].
func (c *Consumer) Resume() { c.setPaused(false) }

func (c *Consumer) setPaused(paused bool) {
	e := c.records
	e.locked(func(now instant) {
		if e.paused == paused {
			return
		}
		e.paused = paused
		e.splitStreaks(now)
		flow := e.flow()
		e.afterUnlock(func() { e.log.Info().Msgf("%s is %s", e.cfg.Route.Topic, flow) })
	})
}

// Stats returns a snapshot. It is cheap enough to call for every scrape or health check.
func (c *Consumer) Stats() Stats {
	route := c.records.cfg.Route
	stats := Stats{Topic: route.Topic, Group: route.Group}
	for _, e := range slices.Backward(c.pipelines()) { // the first has the last word on what is not a sum
		e.locked(func(now instant) { e.addStats(&stats, now) })
	}
	select {
	case <-c.ready:
	default:
		stats.Ready = false
	}
	return stats
}

func (c *Consumer) pipelines() []*pipeline {
	if c.deadLetters == nil {
		return []*pipeline{c.records}
	}
	return []*pipeline{c.records, c.deadLetters}
}

func (e *pipeline) addStats(stats *Stats, now instant) {
	e.inspect(now)
	stats.Ready, stats.Flow, stats.DeadLetters = !e.stopping, e.flow(), maps.Clone(e.deadLetters)
	stats.Problems = append(e.problems(), stats.Problems...)
	stats.ForwardErrors += e.forwardErrors
	stats.CommitErrors += e.commitErrors
	stats.Running += e.running()
	stats.MemoryBytes += e.lanes[mainLane].used + e.lanes[retryLane].used + e.strict.indexed
	own := make([]StageStats, len(e.stages))
	for i, s := range e.stages {
		own[i] = s.stats.clone()
		own[i].Partitions = len(s.partitions)
	}
	stats.Stages = slices.Concat(own, stats.Stages)
	var since instant
	for _, p := range e.lanes[mainLane].partitions {
		if h := p.hold; h != nil {
			var state progress.Progress
			h.describe(&state)
			stats.BlockedKeys += state.BlockedKeys
			stats.HeldRecords += state.HeldRecords
			stats.MemoryBytes += h.cached + h.taken
			since = earliest(since, atMillis(state.BlockedSince))
		}
	}
	stats.BlockedSince = timeOf(since.millis())
}
