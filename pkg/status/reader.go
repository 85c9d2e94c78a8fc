// Package status tells from the brokers alone whether a route is stuck, since when, and why.
//
// It needs no worker to be alive, and works whether the workers are reprise's or Spring's. It joins no group and
// writes nothing. What it cannot read is an error, never a zero.
package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	// budget is about how long one reading spends on records, as opposed to offsets.
	budget = 3 * time.Second
	// inspectEvery is how long the cluster's topic list is trusted to show every retired topic and hold topic.
	inspectEvery = 30 * time.Second
	// stagesAtOnce, with the size of a fetch, bounds memory.
	stagesAtOnce = 4
)

// Reader reads one route's status. It is safe for concurrent use and meant to be kept, since a reading passes over
// the records that earlier ones have seen.
type Reader struct {
	cluster     topology.Cluster
	route       topology.Route
	client      *wire.Client
	deadLetters *deadletter.Store
	budget      time.Duration

	turn      chan struct{} // held for a whole reading; guards what follows
	state     topology.State
	inspected time.Time
	heads     map[string][]head // by topic, then partition
}

// New checks its arguments and does no I/O. For a retry.Config, take the route from its Topology method. Close the
// Reader when done.
func New(cluster topology.Cluster, route topology.Route) (*Reader, error) {
	deadLetters, err := deadletter.New(cluster, route)
	if err != nil {
		return nil, err
	}
	return &Reader{
		cluster: cluster, route: route, client: wire.New(cluster), deadLetters: deadLetters,
		budget: budget, turn: make(chan struct{}, 1),
	}, nil
}

// Route returns the route that the Reader was made for.
func (r *Reader) Route() topology.Route { return r.route }

// DeadLetters returns the store that the Reader counts with, so that a program needs no second one. It closes with
// the Reader.
func (r *Reader) DeadLetters() *deadletter.Store { return r.deadLetters }

// Close releases the connections.
func (r *Reader) Close() {
	r.client.Close()
	r.deadLetters.Close()
}

// Read returns the route's status now. It reads records for about three seconds at most, and marks as Partial what it
// did not get to. It fails at once if every broker refuses the connection, and waits out an election.
func (r *Reader) Read(ctx context.Context) (Report, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return Report{}, r.explain(ctx.Err())
	}
	report, err := r.read(ctx)
	if err != nil {
		return Report{}, r.explain(err)
	}
	return report, nil
}

func (r *Reader) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer in time: %w", err)
	}
	return fmt.Errorf("cannot read the status of %s from Kafka at %s: %w", r.route.Topic, strings.Join(r.cluster.Brokers, ","), err)
}

func (r *Reader) read(ctx context.Context) (Report, error) {
	if err := r.inspect(ctx); err != nil {
		return Report{}, err
	}
	report := Report{Topic: r.route.Topic, Group: r.route.Group, At: time.Now(), Problems: []Problem{}}
	stages := r.state.Stages()
	surveys := make([]survey, len(stages))

	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(1 + stagesAtOnce)
	all.Go(func() (err error) {
		report.DeadLetters, err = r.deadLetters.Count(ctx, r.budget)
		return err
	})
	for i, stage := range stages {
		all.Go(func() (err error) {
			surveys[i], err = r.survey(ctx, stage, report.At)
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return Report{}, err
	}
	r.heads = map[string][]head{}
	for _, s := range surveys {
		r.heads[s.Topic] = s.heads
	}
	report.add(surveys)
	return report, nil
}

// inspect renews the list of topics if it is old, or lacks one of the route's that has since been made.
func (r *Reader) inspect(ctx context.Context) error {
	names := slices.Concat([]string{r.route.Topic, r.route.DeadLetter("").Topic}, r.route.HoldTopics())
	topics, err := r.client.Metadata(ctx, names...)
	if err != nil {
		return r.diagnose(ctx, err)
	}
	appeared := slices.ContainsFunc(names, func(name string) bool { return len(topics[name].Leaders) > r.state.Partitions(name) })
	if !appeared && time.Since(r.inspected) < inspectEvery {
		return nil
	}
	state, err := topology.Inspect(ctx, r.cluster, r.route)
	if err == nil {
		r.state, r.inspected = state, time.Now()
	}
	return err
}

// diagnose asks topology why the cluster does not answer, since it can tell wrong TLS from wrong credentials, but
// does not let it wait for a cluster that is down.
func (r *Reader) diagnose(ctx context.Context, failure error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := topology.Inspect(ctx, r.cluster, r.route); err != nil && ctx.Err() == nil {
		return err
	}
	return failure
}
