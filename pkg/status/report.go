package status

import (
	"time"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/topology"
)

// Report is what the brokers said of one route.
type Report struct {
	Topic string    `json:"topic"`
	Group string    `json:"group"`
	At    time.Time `json:"at"` // when the reading began
	// Stages has the main topic, the tiers, the dead-letter topics, and the hold topic if there is one, in that order.
	Stages      []Stage          `json:"stages"`
	DeadLetters deadletter.Count `json:"dead_letters"`
	// BlockedKeys is the number of keys that wait behind a failed record under strict order, HeldRecords the number of
	// their records, and BlockedSince the time at which the oldest key was blocked.
	BlockedKeys  int       `json:"blocked_keys"`
	HeldRecords  int       `json:"held_records"`
	BlockedSince time.Time `json:"blocked_since,omitzero"`
	// BlockedStale says that no worker is running to keep those three, so they are as last committed.
	BlockedStale bool `json:"blocked_stale,omitempty"`
	// Problems is what needs an operator, in the order of the stages. Open dead letters are not among them.
	Problems []Problem `json:"problems"`
}

// Stage is one topic of a route.
type Stage struct {
	Kind  topology.Kind `json:"kind"`
	Topic string        `json:"topic"`
	// Group is the one whose members read the topic, or would. Spring often reads a tier under the route's own group.
	Group      string        `json:"group"`
	Delay      time.Duration `json:"-"` // a tier's wait
	Retired    bool          `json:"retired,omitempty"`
	Partitions int           `json:"partitions"` // 0 if the topic is missing

	// Members counts the group's members that read the topic. Those of the main topic also read the hold topic.
	Members int `json:"members"`
	// MembersUnknown says that the group uses Kafka's newer consumer protocol, so that Members means nothing.
	MembersUnknown bool `json:"members_unknown,omitempty"`

	// Backlog counts unfinished records: for a dead-letter topic the open ones, and for the hold topic the held ones.
	// A long backlog is measured in offsets, so it may include other groups' records and transaction markers.
	Backlog int64 `json:"backlog"`
	// Oldest is the timestamp of the oldest of them. It is zero if there is none, for a dead-letter topic, and for a
	// main topic that we may not read.
	Oldest time.Time `json:"oldest,omitzero"`
	// NextDue is when a tier's next retry is due, or was. It is zero if none waits.
	NextDue time.Time `json:"next_due,omitzero"`
	// Expires is the soonest that retention.ms may delete any of the backlog. It is zero for never, or if unknown.
	Expires time.Time `json:"expires,omitzero"`
	// Partial says that time ran out, so that there may be older records than these. The next reading goes on.
	Partial bool `json:"partial,omitempty"`
}

// Overdue returns how long the stage's next retry had been due at a time, such as [Report.At], or 0. A retry counts
// until its call has ended and is committed, so a few seconds are normal.
func (s Stage) Overdue(at time.Time) time.Duration {
	if s.NextDue.IsZero() {
		return 0
	}
	return max(0, at.Sub(s.NextDue))
}

// Problem is one reason why a stage is not moving. Cause and Fix can quote a handler's error, so escape them.
type Problem struct {
	Kind  ProblemKind `json:"kind"`
	Topic string      `json:"topic"`
	// Positions has the first unfinished offset of each partition concerned, the oldest trouble first.
	Positions []deadletter.Position `json:"positions,omitempty"`
	Since     time.Time             `json:"since,omitzero"`
	Cause     string                `json:"cause"`
	Fix       string                `json:"fix"`
}

// ProblemKind sorts problems.
type ProblemKind string

// The kinds of problem.
const (
	ProblemStuck   ProblemKind = "stuck"   // a live worker says that it cannot go on
	ProblemUnread  ProblemKind = "unread"  // records wait, and no live group reads their topic
	ProblemOverdue ProblemKind = "overdue" // a retry has been due for over a minute, and no worker says why
	ProblemBehind  ProblemKind = "behind"  // a main-topic record is unfinished five minutes after its timestamp
	ProblemExpired ProblemKind = "expired" // retention has deleted offsets that the group had not reached
	ProblemMissing ProblemKind = "missing" // the topic does not exist
)
