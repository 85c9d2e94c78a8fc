package deadletter

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/topology"
)

// State is what has become of a record. In a Filter, states can be combined with |.
type State uint8

// The states of a record.
const (
	Open      State = 1 << iota // a dead letter that nobody has acted on
	Replayed                    // sent to the first retry topic; if it fails again, that is a new dead letter
	Dismissed                   // given up on purpose
	Waiting                     // no dead letter: an unfinished retry, or a record held by strict order

	// AllDead is every dead letter, whatever was done about it.
	AllDead = Open | Replayed | Dismissed
)

var stateNames = [...]string{"open", "replayed", "dismissed", "waiting"}

// String returns the names of the states, separated by commas.
func (s State) String() string {
	var names []string
	for i, name := range stateNames {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// MarshalText implements encoding.TextMarshaler.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what String returns, and "all" for AllDead.
func (s *State) UnmarshalText(text []byte) error {
	var states State
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(string(text)), ",", " ")) {
		state := AllDead
		if word != "all" {
			i := slices.Index(stateNames[:], word)
			if i < 0 {
				return invalid("%q is not a state: use %s or all", word, strings.Join(stateNames[:], ", "))
			}
			state = 1 << i
		}
		states |= state
	}
	*s = states
	return nil
}

// Letter is one record and what its headers say about it. Its JSON form is one
// line of an export. Every field but State and Position can hold anything that
// a producer chose to write, so escape it before showing it.
type Letter struct {
	Version int `json:"v"` // of the JSON form: 1
	Position
	ID    string `json:"id"` // the same over retries and replays
	State State  `json:"state"`
	Mark  *Mark  `json:"mark,omitempty"` // the latest, when Replayed or Dismissed

	Time      time.Time `json:"time,omitzero"` // when it was written here; zero if Timestamp is no date
	Timestamp int64     `json:"timestamp"`     // the same, as stored: milliseconds since 1970

	Group        string    `json:"group,omitempty"`    // "" if it names none
	Origin       *Origin   `json:"origin,omitempty"`   // nil if it names none
	Attempts     int       `json:"attempts,omitempty"` // deliveries that failed since the last replay; 0 if none or unknown
	Replays      int       `json:"replays,omitempty"`
	FirstFailure time.Time `json:"first_failure,omitzero"`
	Due          time.Time `json:"due,omitzero"`     // Waiting only; zero if it names no time, as when it waits for its key
	Reason       string    `json:"reason,omitempty"` // why it was not retried again; Spring writes none
	ErrorType    string    `json:"error_type,omitempty"`
	Error        string    `json:"error,omitempty"`
	Stack        string    `json:"-"` // in JSON, only among the headers

	Key     Bytes    `json:"key"`
	Value   Bytes    `json:"value"`
	Headers []Header `json:"headers"` // all of them, in order
}

// Origin is where a record was first consumed.
type Origin struct {
	Position
	Time time.Time `json:"time,omitzero"`
}

// Header is one Kafka header.
type Header struct {
	Key   Bytes `json:"key"`
	Value Bytes `json:"value"`
}

// UserHeaders returns the headers that the producer set: all but the retry headers.
func (l Letter) UserHeaders() []Header {
	var all batch.Headers
	for _, h := range l.Headers {
		all.Add(string(h.Key), h.Value)
	}
	return copyHeaders(envelope.User(all))
}

// newLetter copies what it keeps, so that a Letter never pins a fetched block.
func newLetter(src *source, r batch.Record, h hit) Letter {
	e := envelope.Read(r.Headers)
	l := Letter{
		Version:  1,
		Position: Position{src.topic, src.partition, r.Offset},
		ID:       originOf(src, r, &e).ID(),
		State:    h.state,
		Time:     moment(r.Time), Timestamp: r.Time,
		Group:    e.Group,
		Attempts: max(0, e.Attempt-1), Replays: e.Replays, FirstFailure: moment(e.FirstFailure),
		Reason: e.Reason, ErrorType: e.ErrorType, Error: e.Error, Stack: e.Stack,
		Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), Headers: copyHeaders(r.Headers.All()),
	}
	if h.mark != nil {
		m := h.mark.Mark
		l.Mark = &m
	}
	if o := e.Origin; o.Topic != "" {
		l.Origin = &Origin{Position{o.Topic, o.Partition, o.Offset}, moment(o.Time)}
	}
	if src.kind != topology.DeadLetter {
		l.Due = moment(e.Due)
	}
	return l
}

// originOf returns the origin that a record names, or else its own place, so that every record has an ID.
func originOf(src *source, r batch.Record, e *envelope.Envelope) envelope.Origin {
	if e.Origin.Topic != "" {
		return e.Origin
	}
	return envelope.Origin{Topic: src.topic, Partition: src.partition, Offset: r.Offset, Time: r.Time, LogAppendTime: r.LogAppendTime}
}

func copyHeaders(pairs iter.Seq2[[]byte, []byte]) []Header {
	headers := []Header{}
	for key, value := range pairs {
		headers = append(headers, Header{append(Bytes{}, key...), bytes.Clone(value)})
	}
	return headers
}

// isDate excludes Kafka's "no timestamp", and years past 9999, which JSON cannot hold as a date.
func isDate(ms int64) bool { return ms > 0 && ms < 253402300800000 }

func moment(ms int64) time.Time {
	if !isDate(ms) {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
