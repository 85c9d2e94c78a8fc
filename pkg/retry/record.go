package retry

import (
	"cmp"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/topology"
)

// source says where records were read. It is immutable and points to nothing else, so a message that a handler keeps
// pins only its own chunk.
type source struct {
	kind      topology.Kind
	topic     string
	partition int32
	groups    groups
}

// groups are the route's present and first group, whatever the stage.
type groups struct{ now, first string }

func groupsOf(route topology.Route) groups {
	if n := len(route.FormerGroups); n > 0 {
		return groups{route.Group, route.FormerGroups[n-1]}
	}
	return groups{route.Group, route.Group}
}

// chunk is what one fetch brought for one partition.
type chunk struct {
	*batch.Block
	source  *source
	due     []instant // by record; only in retry topics
	fetched instant

	// Guarded by the pipeline's lock.
	refs   int  // the cursor, tasks and unannounced successes that need it
	passed bool // the cursor has left it
	sparse bool // and few of its records are still needed
}

const chunkOverhead = 256

func (c *chunk) size() int { return c.Size() + 8*len(c.due) + chunkOverhead }

// record points into a chunk. The zero value is an empty main-topic record, so that a Message literal works.
type record struct {
	chunk *chunk
	index int
}

// lone returns a record that has a chunk to itself.
func lone(from *source, r batch.Record) record {
	return record{chunk: &chunk{Block: batch.Of(r), source: from}}
}

func recordOf(m kafka.Message, route topology.Route) record {
	r := batch.Record{Offset: m.Offset, Time: -1, Key: m.Key, Value: m.Value}
	if !m.Time.IsZero() {
		r.Time = m.Time.UnixMilli()
	}
	for _, h := range m.Headers {
		r.Headers.Add(h.Key, h.Value)
	}
	return lone(&source{kind: topology.Main, topic: m.Topic, partition: int32(m.Partition), groups: groupsOf(route)}, r)
}

func (r record) key() []byte   { return r.chunk.Key(r.index) }
func (r record) value() []byte { return r.chunk.Value(r.index) }

func (r record) message() Message { return Message{Key: r.key(), Value: r.value(), record: r} }

func (r record) headers() batch.Headers {
	if r.chunk == nil {
		return batch.Headers{}
	}
	return r.chunk.Headers(r.index)
}

func (r record) groups() groups {
	if r.chunk == nil {
		return groups{}
	}
	return r.chunk.source.groups
}

func (r record) position() envelope.Origin {
	if r.chunk == nil {
		return envelope.Origin{}
	}
	c := r.chunk
	return envelope.Origin{
		Topic: c.source.topic, Partition: c.source.partition,
		Offset: c.Offset(r.index), Time: c.Time(r.index), LogAppendTime: c.LogAppendTime(r.index),
	}
}

// envelope returns the record's retry headers with every gap filled, and Attempt as Message.Attempt gives it.
func (r record) envelope() (e envelope.Envelope) {
	r.readEnvelope(&e)
	return e
}

// readEnvelope is envelope for a hot path: it reuses the strings that e already has. It returns enough of the record's
// headers to include all of its own.
func (r record) readEnvelope(e *envelope.Envelope) (own batch.Headers) {
	if r.chunk == nil {
		*e = envelope.Envelope{Attempt: 1}
		return own
	}
	from := r.chunk.source
	if from.kind == topology.Main { // whatever retry headers an upstream service copied
		*e = envelope.Envelope{Origin: r.position(), Group: from.groups.now, Attempt: 1}
		return r.headers()
	}
	own = envelope.ReadInto(e, r.headers())
	e.Group, e.Attempt = from.groups.now, cmp.Or(e.Attempt, 2)
	if e.Origin.Topic == "" {
		e.Origin = r.position()
	}
	if from.kind == topology.DeadLetter {
		e.Attempt, e.Reason = max(1, e.Attempt-1), cmp.Or(e.Reason, string(ReasonExhausted))
	} else {
		e.Reason = ""
	}
	return own
}

// rewrap returns the record as it is forwarded now: its own bytes under the retry headers e, encoded into buffer.
func (r record) rewrap(buffer *batch.Headers, own batch.Headers, e *envelope.Envelope, family envelope.Family, now instant) batch.Record {
	envelope.Write(buffer, own, e, family)
	return batch.Record{Time: now.millis(), Key: r.key(), Value: r.value(), Headers: *buffer}
}
