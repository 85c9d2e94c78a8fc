// Package deadletter reads a route's dead letters and acts on them: list,
// summarize, export, replay, dismiss and prune.
//
// A [Store] sees only records that name its route's group or no group. Reading
// joins no consumer group and commits nothing. Kafka cannot delete a single
// record, so replaying or dismissing one writes a [Mark] to the route's marks
// topic; a dead letter without a mark is open.
package deadletter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

var (
	// ErrNotFound matches the error for a position that holds no record of the route's group.
	ErrNotFound = errors.New("not found")
	// ErrInvalid matches every error that is caused by the caller's input, not by the cluster.
	ErrInvalid = errors.New("invalid input")
)

// kindError matches a sentinel without repeating the sentinel's text.
type kindError struct {
	kind error
	text string
}

func (e kindError) Error() string { return e.text }
func (e kindError) Unwrap() error { return e.kind }

func invalid(format string, args ...any) error {
	return kindError{ErrInvalid, fmt.Sprintf(format, args...)}
}

const (
	// readers is how many partitions are read at once. With the size of a fetch, it bounds memory.
	readers = 4
	// retiredTTL is how long the cluster's topic list is trusted to show every retired topic.
	retiredTTL = time.Minute
)

// Store is one route's dead letters. It is safe for concurrent use and meant to
// be kept, since it remembers marks and counts between calls.
type Store struct {
	cluster topology.Cluster
	route   topology.Route
	groups  []string // the route's group, then its former names
	shared  bool     // other main topics may have the same dead-letter topic
	client  *wire.Client

	ledger  ledger
	tallies tallies
	writing turn // one replay or dismissal at a time, so that a double click sends nothing twice

	mu          sync.Mutex
	stages      []topology.Stage
	stagesFresh time.Time
}

// New checks its arguments and does no I/O. Close the Store when done.
func New(cluster topology.Cluster, route topology.Route) (*Store, error) {
	if err := errors.Join(cluster.Validate(), route.Validate()); err != nil {
		return nil, err
	}
	return &Store{
		cluster: cluster,
		route:   route,
		groups:  slices.Concat([]string{route.Group}, route.FormerGroups),
		shared:  route.Names.DeadLetter != "" && !strings.Contains(route.Names.DeadLetter, "{topic}"),
		client:  wire.New(cluster),
		ledger:  ledger{turn: newTurn()},
		tallies: tallies{turn: newTurn()},
		writing: newTurn(),
	}, nil
}

// Route returns the route that the Store was made for.
func (s *Store) Route() topology.Route { return s.route }

// Close ends calls in progress and releases the connections.
func (s *Store) Close() { s.client.Close() }

// allStages returns the route's stages, the retired ones included.
func (s *Store) allStages(ctx context.Context) ([]topology.Stage, error) {
	s.mu.Lock()
	stages, fresh := s.stages, s.stagesFresh
	s.mu.Unlock()
	if time.Now().Before(fresh) {
		return stages, nil
	}
	if _, err := s.client.Metadata(ctx, s.route.Topic); err != nil { // Inspect would wait for a cluster that is down
		return nil, err
	}
	state, err := topology.Inspect(ctx, s.cluster, s.route)
	if err != nil {
		return nil, err
	}
	stages = state.Stages()
	if stages[len(stages)-1].Kind != topology.Hold { // it may appear at any time
		stages = append(stages, topology.Stage{Kind: topology.Hold, Topic: s.route.HoldTopic()})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stages, s.stagesFresh = stages, time.Now().Add(retiredTTL)
	return stages, nil
}

// turn is a lock that can be held across I/O, because waiting for it honors a context.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() { <-t }
