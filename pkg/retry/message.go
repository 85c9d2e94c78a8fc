package retry

import (
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/topology"
)

// Message is one delivery of a record. A handler may keep it and may reassign its fields, which changes nothing that
// is forwarded. It must not overwrite the bytes of the key, the value or a header in place: copy them first.
type Message struct {
	// Key and Value are nil where the record has null, and empty where it has no bytes.
	Key, Value []byte

	record record
}

// Header is a record header.
type Header = kafka.Header

// Position is a record's place in a topic.
type Position struct {
	Topic     string
	Partition int
	Offset    int64
	// Time is the record's timestamp.
	Time time.Time
}

// String has the form order-placed-2@17.
func (p Position) String() string { return fmt.Sprintf("%s-%d@%d", p.Topic, p.Partition, p.Offset) }

// Failure tells of a record's earlier deliveries. It is zero for a record that has had none.
type Failure struct {
	// Error and Type describe the last error.
	Error, Type string
	// First is when the record first failed.
	First time.Time
	// Reason is set only for a dead letter. One that gives none, as Spring's do, has ReasonExhausted.
	Reason Reason
}

// NewMessage returns m as the first delivery of a main-topic record, for calling a handler directly.
func NewMessage(m kafka.Message) *Message { return new(recordOf(m, topology.Route{}).message()) }

// ID identifies the record by its origin. It stays the same over retries and replays. If a producer sends an event
// twice, the two records have different IDs.
func (m *Message) ID() string { return m.record.envelope().Origin.ID() }

// Origin is the record's place in the main topic.
func (m *Message) Origin() Position { return positionOf(m.record.envelope().Origin) }

// Position is where this delivery was read: the main topic, a retry topic or a dead-letter topic.
func (m *Message) Position() Position { return positionOf(m.record.position()) }

// Group is the route's group.
func (m *Message) Group() string { return m.record.groups().now }

// FirstGroup is the oldest of the route's FormerGroups, or else its group. Keys that must outlive a renaming use it.
func (m *Message) FirstGroup() string { return m.record.groups().first }

// Attempt is the number of this delivery, from 1. Blocking retries share a number. For a dead letter it is the number
// of the delivery that failed last.
func (m *Message) Attempt() int { return m.record.envelope().Attempt }

// Replays is how often the record has been replayed from a dead-letter topic.
func (m *Message) Replays() int { return m.record.envelope().Replays }

// Failure tells of the record's earlier deliveries.
func (m *Message) Failure() Failure {
	e := m.record.envelope()
	return Failure{Error: e.Error, Type: e.ErrorType, First: timeOf(e.FirstFailure), Reason: Reason(e.Reason)}
}

// Headers returns the record's own headers, in order and with duplicates, without the retry headers.
func (m *Message) Headers() []Header {
	var headers []Header
	for key, value := range envelope.User(m.record.headers()) {
		headers = append(headers, Header{Key: string(key), Value: value})
	}
	return headers
}

// Header returns the value of the last of [Message.Headers] with this key, or nil.
func (m *Message) Header(key string) []byte {
	var last []byte
	for k, value := range envelope.User(m.record.headers()) {
		if string(k) == key {
			last = value
		}
	}
	return last
}

func positionOf(o envelope.Origin) Position {
	return Position{Topic: o.Topic, Partition: int(o.Partition), Offset: o.Offset, Time: timeOf(o.Time)}
}

func timeOf(millis int64) time.Time {
	if millis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
