package topology

import (
	"slices"
)

// State is what a cluster had, at one moment, of the topics that concern a route.
type State struct {
	Route Route
	// Topics holds the route's topics that exist, and others with similar names, which only help to tell whose is whose.
	Topics map[string]Topic
}

// Topic describes a topic as this client may see it.
type Topic struct {
	Partitions  int
	Replicas    int
	Settings    map[string]Setting // those that a plan looks at; nil without the DescribeConfigs ACL
	Leaderless  bool               // some partition has no leader
	Hidden      bool               // no Describe ACL, so it may or may not exist
	ReadDenied  bool               // no Read ACL on it, or on the group of a retired tier
	WriteDenied bool               // no Write ACL
}

// Setting is one of a topic's configs.
type Setting struct {
	Value  string
	Chosen bool // set on the topic, rather than inherited from the broker
}

func (t Topic) exists() bool { return t.Partitions > 0 }

// Partitions returns the topic's partition count, or 0 if it is missing.
func (s State) Partitions(topic string) int { return s.Topics[topic].Partitions }

// Stages returns the main topic, the tiers, the retired tiers, the dead-letter topics, the retired ones of those,
// and the hold topic if one exists. The route's own topics are listed even if they are missing.
// A retired topic that we may not read is left out, and is a warning in the plan.
func (s State) Stages() []Stage {
	r := s.Route
	tiers, _ := s.retired(Retry)
	deadLetters, _ := s.retired(DeadLetter)
	stages := slices.Concat([]Stage{r.Main()}, r.Tiers(), tiers, r.deadLetters(), deadLetters)
	if hold := s.hold(); s.Topics[hold.Topic].exists() {
		stages = append(stages, hold)
	}
	return stages
}

// hold returns the stage of the first of the route's hold topics that exists, or else of its own.
func (s State) hold() Stage {
	topics := s.Route.HoldTopics()
	first := slices.IndexFunc(topics, func(topic string) bool { return s.Topics[topic].exists() })
	return s.Route.hold(topics[max(first, 0)])
}
