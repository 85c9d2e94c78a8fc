package topology

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
)

// maxNameLength is Kafka's limit on a topic name. Groups and client IDs are held to it too.
const maxNameLength = 249

// Names are the patterns from which a route's topics are named. Both may use {topic} and {group}.
// A placeholder that has no value disappears together with the "-", "." or "_" before it.
//
// A stage's consumer group is the route's group followed by the rest of the pattern: billing-retry-0, billing.DLT.
type Names struct {
	// Retry names the tiers; "" means "{topic}-retry-{index}". Equal delays that get the same name share a topic.
	//
	//	{index}   the delay's position, from 0
	//	{ms}      the delay in milliseconds
	//	{ms?}     the same, with no value if all the delays are equal
	//	{repeat}  0, 1, ... among equal delays, with no value for a delay that occurs once
	Retry string
	// DeadLetter names the dead-letter topics; "" means "{topic}-{name}.DLT".
	//
	//	{name}    an entry of Route.DeadLetters, with no value for the plain dead-letter topic
	DeadLetter string
}

// SpringNames are the defaults of Spring's @RetryableTopic: order-placed-retry-1000, or order-placed-retry if all
// the delays are equal, and order-placed-dlt.
func SpringNames() Names {
	return Names{Retry: "{topic}-retry-{ms?}", DeadLetter: "{topic}-{name}-dlt"}
}

// PerGroupNames give each group its own topics: order-placed-billing-retry-0 and order-placed-billing.DLT.
func PerGroupNames() Names {
	return Names{Retry: "{topic}-{group}-retry-{index}", DeadLetter: "{topic}-{group}-{name}.DLT"}
}

func (n Names) retry() pattern      { return parsePattern(cmp.Or(n.Retry, "{topic}-retry-{index}")) }
func (n Names) deadLetter() pattern { return parsePattern(cmp.Or(n.DeadLetter, "{topic}-{name}.DLT")) }

// HoldTopic returns the compacted topic in which strict order keeps this group's waiting records.
func (r Route) HoldTopic() string { return r.holdTopicOf(r.Group) }

// HoldTopics returns HoldTopic, then the former groups' hold topics.
func (r Route) HoldTopics() []string {
	topics := r.groups()
	for i, group := range topics {
		topics[i] = r.holdTopicOf(group)
	}
	return topics
}

// The group comes after the fixed word, so that topic a-b with group c differs from topic a with group b-c.
func (r Route) holdTopicOf(group string) string { return legalized(r.Topic + ".hold." + group) }

// MarksTopic returns the compacted topic that records which dead letters were replayed or dismissed.
// All the groups of a main topic share it.
func (r Route) MarksTopic() string { return legalized(r.Topic + ".marks") }

// legalized turns a name that the user has no pattern for into a legal topic name.
// One that had to change ends in a hash of the original, so distinct names stay distinct.
func legalized(name string) string {
	if topicNameProblem(name) == "" {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:6])
	legal := strings.Map(func(r rune) rune {
		if illegalInTopic(r) {
			return '-'
		}
		return r
	}, name)
	return legal[:min(len(legal), maxNameLength-len(suffix))] + suffix
}

func illegalInTopic(r rune) bool {
	return !isLetter(r) && (r < '0' || r > '9') && !strings.ContainsRune(separators, r)
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// topicNameProblem says why Kafka would refuse the name, or returns "".
func topicNameProblem(name string) string {
	if name == "" || name == "." || name == ".." {
		return fmt.Sprintf("%q is not a legal topic name", name)
	}
	if len(name) > maxNameLength {
		return fmt.Sprintf("%.40q... is %d bytes long, and Kafka allows a topic name %d", name, len(name), maxNameLength)
	}
	for _, r := range name {
		if illegalInTopic(r) {
			return fmt.Sprintf("%q holds %q, and Kafka allows a topic name only a-z, A-Z, 0-9, '.', '_' and '-'", name, r)
		}
	}
	return ""
}

// collisionKey is equal for two names that Kafka will not let exist together: it does not tell '.' from '_'.
func collisionKey(topic string) string { return strings.ReplaceAll(topic, ".", "_") }
