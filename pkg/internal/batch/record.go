// Package batch reads and writes Kafka's record batches (message format v2).
//
// Reading costs per fetch, not per record: a [Block] is one buffer and one
// index, and keys, values and headers are slices of that buffer.
package batch

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Record is one Kafka record. A nil Key or Value is null, which is not the same as empty.
type Record struct {
	Offset        int64
	Time          int64 // milliseconds since the Unix epoch
	LogAppendTime bool  // Time is the broker's, not the producer's
	Key, Value    []byte
	Headers       Headers
}

// AppendBody appends r's key, value and headers in Kafka's record layout.
func AppendBody(dst []byte, r Record) []byte {
	dst = appendField(dst, r.Key)
	dst = appendField(dst, r.Value)
	dst = binary.AppendVarint(dst, int64(r.Headers.Count))
	return append(dst, r.Headers.Bytes...)
}

func bodySize(r *Record) int {
	return fieldSize(r.Key) + fieldSize(r.Value) + varintSize(int64(r.Headers.Count)) + len(r.Headers.Bytes)
}

// ParseBody reverses [AppendBody]. The record's slices alias body.
func ParseBody(body []byte) (Record, error) {
	var e [1]entry
	if len(body) > math.MaxInt32 || !e[0].locate(body, 0) {
		return Record{}, errors.New("malformed record: its key, value and headers do not add up to its length")
	}
	block := Block{buf: slices.Clip(body), index: e[:]}
	r := block.Record(0)
	if !r.Headers.wellFormed() {
		return Record{}, errors.New("malformed record: its headers do not match their count")
	}
	return r, nil
}
