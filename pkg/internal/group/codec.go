package group

import (
	"encoding/binary"
	"errors"
)

var errMalformed = errors.New("malformed consumer protocol data")

// partitionsByTopic is the shape of both a claim and an assignment.
type partitionsByTopic map[string][]int32

// reader takes Kafka's primitive types off bytes that another client wrote.
// Unlike kafka-go's decoder it never allocates on the word of a length field.
// After the first failure, err is set and every read returns a zero value.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) take(n int) []byte {
	if r.err != nil || n < 0 || n > len(r.rest) {
		r.err = errMalformed
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) flag() bool {
	b := r.take(1)
	return r.err == nil && b[0] != 0
}

func (r *reader) int16() int16 {
	if b := r.take(2); r.err == nil {
		return int16(binary.BigEndian.Uint16(b))
	}
	return 0
}

func (r *reader) int32() int32 {
	if b := r.take(4); r.err == nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

// length reads the length of an array or byte string; null counts as empty.
func (r *reader) length() int { return max(0, int(r.int32())) }

func (r *reader) string() string { return string(r.take(int(r.int16()))) }

func (r *reader) bytes() []byte { return r.take(r.length()) }

func readArray[T any](r *reader, element func() T) []T {
	var all []T
	for n := r.length(); n > 0 && r.err == nil; n-- {
		all = append(all, element())
	}
	return all
}

func (r *reader) partitions() partitionsByTopic {
	all := partitionsByTopic{}
	for n := r.length(); n > 0 && r.err == nil; n-- {
		topic := r.string()
		all[topic] = append(all[topic], readArray(r, r.int32)...)
	}
	return all
}

func appendFlag(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendInt16(b []byte, v int16) []byte { return binary.BigEndian.AppendUint16(b, uint16(v)) }

func appendInt32(b []byte, v int32) []byte { return binary.BigEndian.AppendUint32(b, uint32(v)) }

func appendString(b []byte, s string) []byte { return append(appendInt16(b, int16(len(s))), s...) }

func appendBytes(b, v []byte) []byte { return append(appendInt32(b, int32(len(v))), v...) }

func appendArray[T any](b []byte, all []T, element func([]byte, T) []byte) []byte {
	b = appendInt32(b, int32(len(all)))
	for _, v := range all {
		b = element(b, v)
	}
	return b
}

func appendPartitions(b []byte, all partitionsByTopic) []byte {
	return appendArray(b, sortedKeys(all), func(b []byte, topic string) []byte {
		return appendArray(appendString(b, topic), all[topic], appendInt32)
	})
}
