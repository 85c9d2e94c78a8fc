// Package envelope reads and writes the headers that say where a failed record
// came from, why it failed and when it is due. They are Spring Kafka's, plus
// three of our own. docs/formats.md is their specification.
package envelope

import "strconv"

// Envelope is what a record's retry headers say. A field is zero when its header is absent or unreadable.
type Envelope struct {
	Origin Origin
	// Group is the consumer group in which the record failed.
	Group string
	// Attempt is the delivery that the record is about to get: 2 on the first
	// retry, and failed deliveries + 1 on a dead-letter topic.
	Attempt int
	// Due is the earliest time of that delivery; on a dead-letter topic, the
	// time of the last failure. Both times are in milliseconds since the Unix
	// epoch, and unreadable unless they fall between 1987 and 2286.
	Due, FirstFailure int64
	// ErrorType, Error and Stack describe the last failure. [Write] cuts them to 256 bytes, 1 KiB and 4 KiB.
	ErrorType, Error, Stack string
	// Reason says why the record was dead-lettered. [Write] cuts it to 256 bytes.
	Reason string
	// Replays is how often the record was replayed from a dead-letter topic.
	Replays int
}

// Origin is where a record was first consumed. Topic is empty if no origin is readable.
type Origin struct {
	Topic         string
	Partition     int32
	Offset, Time  int64 // Time is the record's timestamp, in milliseconds
	LogAppendTime bool
}

// ID names the record over all its retries and replays, as in
// order-placed-2@17-1700000000000. The timestamp tells apart the records of a
// topic that was deleted and created again. It is empty if Topic is.
func (o Origin) ID() string {
	if o.Topic == "" {
		return ""
	}
	id := append(make([]byte, 0, 128), o.Topic...)
	id = strconv.AppendInt(append(id, '-'), int64(o.Partition), 10)
	id = strconv.AppendInt(append(id, '@'), o.Offset, 10)
	id = strconv.AppendInt(append(id, '-'), o.Time, 10)
	return string(id)
}
