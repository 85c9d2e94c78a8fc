// Package audit judges a run of the fault suite from the handlers' logs and the topics. It reads Kafka through franz-go
// and shares no code with reprise, so that a mistake there cannot hide itself here.
package audit

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// IDHeader is the header that numbers the records of a route, in decimal, from 1.
const IDHeader = "id"

// Order is the promise that a route makes about the records of a partition.
type Order string

// The orders.
const (
	ByKey       Order = "by-key"
	ByPartition Order = "by-partition"
	Strict      Order = "strict"
)

// Route is what the audit expects of one main topic, whose group has the same name.
type Route struct {
	Topic         string
	Delays        []time.Duration
	Attempts      int
	Order         Order
	Compacted     bool
	Transactional bool
}

// Tier returns the name of retry topic i, which is also that of its group.
func (r Route) Tier(i int) string { return fmt.Sprintf("%s-retry-%d", r.Topic, i) }

// DeadLetters returns the name of the dead-letter topic.
func (r Route) DeadLetters() string { return r.Topic + ".DLT" }

// Hold returns the name of the topic in which records wait under Strict.
func (r Route) Hold() string { return r.Topic + ".hold." + r.Topic }

// Place is where a record is stored.
type Place struct {
	Topic     string
	Partition int32
	Offset    int64
}

func (p Place) String() string { return fmt.Sprintf("%s-%d@%d", p.Topic, p.Partition, p.Offset) }

// Record is a record of a main topic.
type Record struct {
	ID int64
	Place
	Time   time.Time
	Key    []byte
	Digest uint64
	// Compacted is set if compaction had removed it by the end of the run.
	Compacted bool
}

// RecordOf describes a record that a broker has stored.
func RecordOf(r *kgo.Record) Record {
	return Record{
		ID: IDOf(r.Headers), Place: Place{r.Topic, r.Partition, r.Offset},
		Time: r.Timestamp, Key: r.Key, Digest: Digest(r.Key, r.Value, r.Headers),
	}
}

// IDOf returns the number in IDHeader, or 0.
func IDOf(headers []kgo.RecordHeader) int64 {
	id, _ := strconv.ParseInt(string(header(headers, IDHeader)), 10, 64)
	return id
}

func header(headers []kgo.RecordHeader, key string) []byte {
	for _, h := range headers {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}

// Digest sums up a record's bytes. It tells null from empty, and depends on the order of the headers.
func Digest(key, value []byte, headers []kgo.RecordHeader) uint64 {
	sum := fnv.New64a()
	add := func(b []byte) { fmt.Fprintf(sum, "%t %d %s", b == nil, len(b), b) }
	add(key)
	add(value)
	for _, h := range headers {
		add([]byte(h.Key))
		add(h.Value)
	}
	return sum.Sum64()
}

// Result is how a handler call ended.
type Result string

// The results.
const (
	Succeeded Result = "succeeded"
	Failed    Result = "failed"
	Permanent Result = "permanent"
	Postponed Result = "postponed"
)

// Call is a line of a handler's log, written just before the handler returns. Times are Unix nanoseconds.
type Call struct {
	Worker       int
	ID           int64
	Origin, From Place
	Digest       uint64
	Attempt      int
	// Cause is the End of the failed call that led to this one, which travels in the error's text; 0 if there is none.
	Cause      int64
	Start, End int64
	Result     Result
	// Wait is the delay that the handler asked for, if any.
	Wait time.Duration `json:",omitempty"`
}

func (c Call) String() string {
	return fmt.Sprintf("%s worker %d, attempt %d from %s, %s in %s", time.Unix(0, c.Start).Format("15:04:05.000"),
		c.Worker, c.Attempt, c.From, c.Result, time.Duration(c.End-c.Start).Round(time.Millisecond))
}

// Letter is a record of a dead-letter topic. Its digest leaves out the retry headers.
type Letter struct {
	ID     int64
	Origin Place
	Digest uint64
	Time   time.Time
}

// Line is a line of a worker's own log.
type Line struct {
	Time           time.Time
	Level, Message string
}

// Fault is something that the suite did to the workers or to Kafka.
type Fault struct {
	Kind, Detail string
	Begin, End   time.Time
	// Worker and Route narrow down whom it hit; zero means all.
	Worker int
	Route  string
	// Harmless is set if it must not cause a single repeat.
	Harmless bool
	// Expired lists the offsets that retention deleted before the group had committed them.
	Expired []Span
	// Deleted is the retry topic that was deleted, and Destroyed the IDs of its uncommitted records.
	Deleted   string
	Destroyed []int64
}

// Span is a range of offsets, from its Place up to but not including End.
type Span struct {
	Place
	End int64
}

func (s Span) holds(p Place) bool {
	return p.Topic == s.Topic && p.Partition == s.Partition && s.Offset <= p.Offset && p.Offset < s.End
}

// Evidence is all that is known of one route after a run.
type Evidence struct {
	Route   Route
	Records []Record
	Calls   []Call
	Letters []Letter
	Log     []Line
	Faults  []Fault
	// Unfinished describes the work that was left when the time to finish it ran out.
	Unfinished []string
}
