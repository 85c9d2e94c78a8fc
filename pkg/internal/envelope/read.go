package envelope

import (
	"iter"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// values holds one family's header values by field.
type values [fieldCount][]byte

// Read returns what the retry headers of either family say.
//
// The origin is the Retry family's if it has one, else the Recoverer's, and
// there the first occurrence counts. For all else the last occurrence counts,
// readable or not: an earlier one is about an earlier hop.
func Read(h batch.Headers) Envelope {
	var families [Recoverer + 1]values
	var seen [Recoverer + 1][fieldCount]bool
	lastFailure := Retry
	for key, value := range h.All() {
		f, family := classify(key)
		if f.isOrigin() && seen[family][f] {
			continue
		}
		if f.isError() {
			lastFailure = family
		}
		families[family][f], seen[family][f] = value, true
	}

	shared, failure := &families[Retry], &families[lastFailure]
	e := Envelope{
		Origin:       families[Retry].origin(),
		Group:        string(shared[group]),
		Attempt:      readCount(shared[attempts]),
		Due:          readTime(shared[due]),
		FirstFailure: readTime(shared[firstFailure]),
		ErrorType:    string(failure[errorCauseType]), // in Spring's records, the other is only its wrapper
		Error:        string(failure[errorText]),
		Stack:        string(failure[errorStack]),
		Reason:       string(shared[reason]),
		Replays:      readCount(shared[replays]),
	}
	if e.Origin.Topic == "" {
		e.Origin = families[Recoverer].origin()
	}
	if e.ErrorType == "" {
		e.ErrorType = string(failure[errorType])
	}
	return e
}

// origin needs a topic, a partition and an offset: with less, different records would share an ID.
func (v *values) origin() Origin {
	partition, hasPartition := readInt(v[originPartition], 4)
	offset, hasOffset := readInt(v[originOffset], 8)
	if !isTopicName(v[originTopic]) || !hasPartition || !hasOffset || partition < 0 || offset < 0 {
		return Origin{}
	}
	time, _ := readInt(v[originTime], 8)
	return Origin{
		Topic: string(v[originTopic]), Partition: int32(partition), Offset: offset,
		Time: time, LogAppendTime: string(v[originTimeType]) == logAppendTime,
	}
}

// Peek returns the Group and Due that [Read] would, without allocating. The group aliases h.
func Peek(h batch.Headers) (group []byte, due int64) {
	var dueValue []byte
	for key, value := range h.All() {
		switch string(key) {
		case nameGroup:
			group = value
		case nameDue:
			dueValue = value
		}
	}
	return group, readTime(dueValue)
}

// User yields all but the retry headers, in order. Keys and values alias h.
func User(h batch.Headers) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, value := range h.All() {
			if isUser(key) && !yield(key, value) {
				return
			}
		}
	}
}
