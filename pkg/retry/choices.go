package retry

import (
	"fmt"
	"slices"
	"strings"
)

// Order says which records wait for each other.
type Order int

const (
	// ByKey makes one call at a time for a key in a partition, in offset order. Records without a key run in any
	// order. A record that goes to a retry topic lets later ones pass.
	ByKey Order = iota
	// ByPartition makes one call at a time for a whole partition. A record that goes to a retry topic lets later ones
	// pass.
	ByPartition
	// Strict is ByKey that also holds across retries: later records of a key wait, durably and without spending
	// attempts, until the failed one has succeeded or is dead-lettered.
	Strict
)

// Stages selects the topics that a process consumes.
type Stages int

const (
	// AllStages consumes the main topic and the retry topics.
	AllStages Stages = iota
	// MainOnly consumes the main topic. Another process must run the retries.
	MainOnly
	// RetriesOnly consumes the retry topics, and never joins the main topic's group.
	RetriesOnly
)

// Start is where a new group begins on the main topic.
type Start int

const (
	// Earliest begins with the oldest record.
	Earliest Start = iota
	// Latest passes over the records that exist when the group first runs.
	Latest
)

// choices holds the names of an enumeration's values, in order.
type choices[T ~int] []string

var (
	orders = choices[Order]{"by-key", "by-partition", "strict"}
	stages = choices[Stages]{"all", "main", "retries"}
	starts = choices[Start]{"earliest", "latest"}
)

func (c choices[T]) has(v T) bool { return v >= 0 && int(v) < len(c) }

func (c choices[T]) name(v T) string {
	if !c.has(v) {
		return fmt.Sprint(int(v))
	}
	return c[v]
}

func (c choices[T]) parse(text []byte, into *T) error {
	i := slices.Index(c, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(c, ", "))
	}
	*into = T(i)
	return nil
}

func (o Order) String() string  { return orders.name(o) }
func (s Stages) String() string { return stages.name(s) }
func (s Start) String() string  { return starts.name(s) }

// MarshalText gives by-key, by-partition or strict.
func (o Order) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads what MarshalText gives.
func (o *Order) UnmarshalText(text []byte) error { return orders.parse(text, o) }

// MarshalText gives all, main or retries.
func (s Stages) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText gives.
func (s *Stages) UnmarshalText(text []byte) error { return stages.parse(text, s) }

// MarshalText gives earliest or latest.
func (s Start) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText gives.
func (s *Start) UnmarshalText(text []byte) error { return starts.parse(text, s) }
