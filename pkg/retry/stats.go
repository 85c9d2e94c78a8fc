package retry

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Stats is a snapshot of one consumer. Counters start at zero when it is made, and list every outcome and reason.
type Stats struct {
	Topic, Group string
	// Ready is true from the moment that every stage has joined its group until shutdown begins.
	Ready bool
	// Flow says whether records are being passed to the handler.
	Flow Flow
	// Problems lists what needs an operator now. A healthy consumer has none.
	Problems []Problem
	// Stages has an entry for each topic that this process consumes.
	Stages []StageStats
	// DeadLetters counts the records stored in dead-letter topics.
	DeadLetters map[Reason]uint64
	// ForwardErrors and CommitErrors count failed requests. Both are tried again.
	ForwardErrors, CommitErrors uint64
	// Running is the number of handler calls in progress.
	Running int
	// MemoryBytes is what now counts towards Config.MemoryBytes.
	MemoryBytes int
	// BlockedKeys is the number of keys that wait behind a failed record under Strict, HeldRecords the number of their
	// records, and BlockedSince the time at which the oldest key was blocked.
	BlockedKeys, HeldRecords int
	BlockedSince             time.Time
}

// Flow says whether a route is passing records to its handler.
type Flow string

// The states of a route's flow.
const (
	Flowing    Flow = "flowing"
	Holding    Flow = "holding"    // a dependency is down, and only probes run
	Recovering Flow = "recovering" // a probe has succeeded, and concurrency is ramping up
	Paused     Flow = "paused"     // by Consumer.Pause
)

// StageStats counts what happened to the records of one topic.
type StageStats struct {
	Topic string
	// Partitions is the number that this process owns.
	Partitions int
	// Outcomes counts deliveries to the handler.
	Outcomes map[Outcome]uint64
	// Expired counts offsets that retention deleted before they were read.
	Expired uint64
	// Duration is the time in the handler, for each record. Calls of a few microseconds are timed together.
	Duration Histogram
	// Lateness is how long after its due time a retry was called.
	Lateness Histogram
}

// Histogram counts durations. Counts[i] is the number that were at most Bounds[i] and above the bound before; one
// more count holds those above the last bound.
type Histogram struct {
	Bounds []time.Duration
	Counts []uint64
	// Seconds is the sum of all the durations.
	Seconds float64
}

// Problem is something that keeps records from moving.
type Problem struct {
	Kind  ProblemKind
	Topic string
	// Partition and Offset are -1 where the problem has none.
	Partition int
	Offset    int64
	Since     time.Time
	// Cause says what is wrong, and Fix what to do about it.
	Cause, Fix string
}

// ProblemKind sorts problems.
type ProblemKind string

// The kinds of problem.
const (
	ProblemForward    ProblemKind = "forward"     // a record cannot be stored in its next topic
	ProblemFetch      ProblemKind = "fetch"       // a partition cannot be read
	ProblemGroup      ProblemKind = "group"       // a stage cannot join its group or commit
	ProblemHandler    ProblemKind = "handler"     // a call ignores its context
	ProblemDeadLetter ProblemKind = "dead-letter" // the dead-letter handler keeps failing
	ProblemDependency ProblemKind = "dependency"  // the route is Holding
	ProblemOrder      ProblemKind = "order"       // Strict has stopped the main topic to keep its promise
)

func (p Problem) String() string { return fmt.Sprintf("%s is held: %s; %s", p.place(), p.Cause, p.Fix) }

func (p Problem) place() string {
	place := p.Topic
	if p.Partition >= 0 {
		place += fmt.Sprint("-", p.Partition)
	}
	if p.Offset >= 0 {
		place += fmt.Sprint("@", p.Offset)
	}
	return place
}

func newStageStats(topic string) StageStats {
	const ms, s = time.Millisecond, time.Second
	return StageStats{
		Topic:    topic,
		Outcomes: zeroes(Succeeded, Retried, Postponed, DeadLettered, RetriedInPlace, Interrupted),
		Duration: newHistogram(ms, 5*ms, 10*ms, 25*ms, 50*ms, 100*ms, 250*ms, 500*ms, s, 2500*ms, 5*s, 10*s, 30*s, 60*s),
		Lateness: newHistogram(5*ms, 25*ms, 100*ms, 500*ms, s, 5*s, 15*s, 60*s, 300*s, 900*s, 3600*s),
	}
}

func (s StageStats) clone() StageStats {
	s.Outcomes = maps.Clone(s.Outcomes)
	s.Duration, s.Lateness = s.Duration.clone(), s.Lateness.clone()
	return s
}

func zeroes[K comparable](keys ...K) map[K]uint64 {
	counts := make(map[K]uint64, len(keys))
	for _, key := range keys {
		counts[key] = 0
	}
	return counts
}

func newHistogram(bounds ...time.Duration) Histogram {
	return Histogram{Bounds: bounds, Counts: make([]uint64, len(bounds)+1)}
}

func (h Histogram) clone() Histogram {
	h.Bounds, h.Counts = slices.Clone(h.Bounds), slices.Clone(h.Counts)
	return h
}

func (h *Histogram) observe(d time.Duration, times int) {
	bucket, _ := slices.BinarySearch(h.Bounds, d)
	h.Counts[bucket] += uint64(times)
	h.Seconds += d.Seconds() * float64(times)
}
