package topology

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Options says what a route needs beyond its tiers and dead-letter topics.
type Options struct {
	// Strict is for strict order, which needs the hold topic, and the main topic's partition count on every topic.
	Strict bool
}

// Plan is the difference between what a route needs and what a cluster has.
type Plan struct {
	Topic    string    `json:"topic"`
	Group    string    `json:"group"`
	Changes  []Change  `json:"changes"`  // what Apply does
	Warnings []Finding `json:"warnings"` // what Apply leaves alone, and the route can run with
	Refusals []Finding `json:"refusals"` // what Apply leaves alone, and the route cannot run with
}

// Action is the kind of a Change.
type Action string

// Every action only adds.
const (
	ActionCreate Action = "create" // a missing topic
	ActionGrow   Action = "grow"   // more partitions
	ActionRaise  Action = "raise"  // a higher value for one setting; -1 is the highest
)

// Change is one step of a plan.
type Change struct {
	Action     Action            `json:"action"`
	Topic      string            `json:"topic"`
	Partitions int               `json:"partitions,omitempty"` // create and grow: the count afterwards
	Replicas   int               `json:"replicas,omitempty"`   // create: -1 means the broker's default
	Settings   map[string]string `json:"settings,omitempty"`   // create and raise: the values afterwards
	Reason     string            `json:"reason"`               // what is wrong now, worded to follow the topic's name
	Required   bool              `json:"required"`             // the route cannot run without it
}

// Finding is a problem that needs a person.
type Finding struct {
	Topic   string `json:"topic"`
	Problem string `json:"problem"` // worded to follow the topic's name
	Fix     string `json:"fix"`
}

func (f Finding) String() string { return "topic " + f.Topic + " " + f.Problem + "; " + f.Fix }

// Clean reports whether the cluster is just as the route wants it.
func (p Plan) Clean() bool { return len(p.Changes)+len(p.Warnings)+len(p.Refusals) == 0 }

// String describes the change in one line.
func (c Change) String() string {
	switch c.Action {
	case ActionCreate:
		words := []string{fmt.Sprintf("partitions=%d", c.Partitions)}
		if c.Replicas > 0 {
			words = append(words, fmt.Sprintf("replicas=%d", c.Replicas))
		}
		return "create " + c.Topic + ": " + strings.Join(append(words, c.assignments()...), " ")
	case ActionGrow:
		return fmt.Sprintf("grow %s to %d partitions: it %s", c.Topic, c.Partitions, c.Reason)
	}
	return fmt.Sprintf("raise %s to %s: it %s", c.Topic, strings.Join(c.assignments(), " "), c.Reason)
}

// Command returns the same change for Kafka's own tools, without their connection flags.
func (c Change) Command() string {
	switch c.Action {
	case ActionCreate:
		command := fmt.Sprintf("kafka-topics.sh --create --topic %s --partitions %d", c.Topic, c.Partitions)
		if c.Replicas > 0 {
			command += fmt.Sprintf(" --replication-factor %d", c.Replicas)
		}
		return strings.Join(append([]string{command}, c.assignments()...), " --config ")
	case ActionGrow:
		return fmt.Sprintf("kafka-topics.sh --alter --topic %s --partitions %d", c.Topic, c.Partitions)
	}
	return alterCommand(c.Topic, c.assignments()...)
}

func alterCommand(topic string, assignments ...string) string {
	return "kafka-configs.sh --alter --topic " + topic + " --add-config " + strings.Join(assignments, ",")
}

func (c Change) assignments() []string {
	pairs := slices.Sorted(maps.Keys(c.Settings))
	for i, name := range pairs {
		pairs[i] = name + "=" + c.Settings[name]
	}
	return pairs
}

// finding is the change as a problem, for when it is not made.
func (c Change) finding() Finding {
	return Finding{c.Topic, c.Reason, "run `reprise apply`, or " + c.Command()}
}

func findingsError(findings []Finding) error {
	errs := make([]error, len(findings))
	for i, f := range findings {
		errs[i] = errors.New(f.String())
	}
	return errors.Join(errs...)
}

func policyCommand(topic, policy string) string { return alterCommand(topic, cleanupPolicy+"="+policy) }
