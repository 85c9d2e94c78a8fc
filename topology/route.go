package topology

import (
	"slices"
	"time"
)

// Route is one consumer group's way through one topic: the main topic, its retry tiers and its dead-letter topics.
type Route struct {
	Topic string // the main topic; required
	Group string // the consumer group of the main topic; required

	// Delays are the waits between deliveries, one retry topic each, of at most 30 days.
	// Nil means 10s, 1m, 10m, or as many of those as Attempts needs. An empty list means no retries.
	Delays []time.Duration
	// Attempts is the number of deliveries, the first included. 0 means len(Delays)+1; more reuse the last tier.
	Attempts int
	// InPlace are the waits of blocking retries within each delivery, before it counts as failed. Nil means none.
	InPlace []time.Duration
	// Jitter, from 0 to 1, adds up to this share of the delay, drawn for each record. 0 means none.
	Jitter float64
	// GiveUpAfter dead-letters a record that still fails this long after its first failure. 0 means never.
	GiveUpAfter time.Duration

	// Partitions creates the main topic, if it is missing, with this many. 0 means that it must exist.
	Partitions int
	// Names are the patterns of the topic names. The zero value gives <topic>-retry-<i> and <topic>.DLT.
	Names Names
	// DeadLetters names extra dead-letter topics for chosen errors: "validation" adds <topic>-validation.DLT.
	DeadLetters []string
	// FormerGroups are earlier names of Group, the latest first. The route adopts their commits, unfinished
	// retries and dead letters, so nothing may still run under them.
	FormerGroups []string
}

// MaxAttempts returns the number of deliveries after which a record is dead-lettered.
func (r Route) MaxAttempts() int {
	switch {
	case r.Attempts > 0:
		return r.Attempts
	case r.Delays == nil:
		return len(defaultDelays()) + 1
	}
	return len(r.Delays) + 1
}

// Owns reports whether a forwarded record that names this group is the route's to handle.
// A record that names no group is everyone's.
func (r Route) Owns(group string) bool {
	return group == "" || group == r.Group || slices.Contains(r.FormerGroups, group)
}

// delays returns the schedule in force. It is never empty, since replays need a first tier.
func (r Route) delays() []time.Duration {
	if len(r.Delays) > 0 {
		return r.Delays
	}
	delays := defaultDelays()
	return delays[:min(max(r.MaxAttempts()-1, 1), len(delays))]
}

// groups returns Group, then its former names.
func (r Route) groups() []string { return append([]string{r.Group}, r.FormerGroups...) }
