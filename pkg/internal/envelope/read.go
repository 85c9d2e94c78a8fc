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
func Read(h batch.Headers) (e Envelope) {
	ReadInto(&e, h)
	return e
}

// ReadInto is Read that keeps those of e's strings that are already right, so that a run of like records costs no
// allocation. It returns h up to the last of the user's headers, which is all that [Write] needs to look through.
func ReadInto(e *Envelope, h batch.Headers) (toLastOwn batch.Headers) {
	var families [Recoverer + 1]values
	var seen [Recoverer + 1][fieldCount]bool
	lastFailure, count := Retry, 0
	for key, value := range h.All() {
		f, family := classify(key)
		if count++; f == user {
			toLastOwn = batch.Headers{Count: count, Bytes: h.Bytes}
			continue
		}
		if f.isOrigin() && seen[family][f] {
			continue
		}
		if f.isError() {
			lastFailure = family
		}
		families[family][f], seen[family][f] = value, true
	}

	shared, failure := &families[Retry], &families[lastFailure]
	errorTypeName := failure[errorCauseType] // in Spring's records, the other is only its wrapper
	if len(errorTypeName) == 0 {
		errorTypeName = failure[errorType]
	}
	if !families[Retry].readOrigin(&e.Origin) && !families[Recoverer].readOrigin(&e.Origin) {
		e.Origin = Origin{}
	}
	e.Attempt, e.Replays = readCount(shared[attempts]), readCount(shared[replays])
	e.Due, e.FirstFailure = readTime(shared[due]), readTime(shared[firstFailure])
	setText(&e.Group, shared[group])
	setText(&e.ErrorType, errorTypeName)
	setText(&e.Error, failure[errorText])
	setText(&e.Stack, failure[errorStack])
	setText(&e.Reason, shared[reason])
	return toLastOwn
}

func setText(text *string, value []byte) {
	if *text != string(value) {
		*text = string(value)
	}
}

// readOrigin needs a topic, a partition and an offset: with less, different records would share an ID.
func (v *values) readOrigin(o *Origin) bool {
	partition, hasPartition := readInt(v[originPartition], 4)
	offset, hasOffset := readInt(v[originOffset], 8)
	if !isTopicName(v[originTopic]) || !hasPartition || !hasOffset || partition < 0 || offset < 0 {
		return false
	}
	setText(&o.Topic, v[originTopic])
	o.Partition, o.Offset, o.LogAppendTime = int32(partition), offset, string(v[originTimeType]) == logAppendTime
	o.Time, _ = readInt(v[originTime], 8)
	return true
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
