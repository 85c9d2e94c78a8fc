package batch

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestMalformedBatchIsAnErrorAfterTheGoodOnes(t *testing.T) {
	t.Parallel()
	with := func(edit func(*kmsg.RecordBatch)) []byte { return plain.encode(40, at(0, 1), lastDelta(1000), edit) }
	raw := func(record string) []byte {
		return with(func(b *kmsg.RecordBatch) { b.NumRecords, b.Records = 1, []byte(record) })
	}
	patch := func(at int, bytes string) []byte {
		b := plain.encode(40, []kmsg.Record{{Value: []byte("value")}})
		copy(b[at:], bytes)
		return b
	}
	tests := []struct {
		name, cause string
		batch       []byte
	}{
		{"damaged value", "checksum", patch(68, "X")},
		{"format v0", "message format v0", (&kmsg.MessageV0{Offset: 40, MessageSize: 14}).AppendTo(nil)},
		{"format v1", "message format v1", (&kmsg.MessageV1{Offset: 40, MessageSize: 22, Magic: 1}).AppendTo(nil)},
		{"format v3", "unknown message format v3", patch(16, "\x03")},
		{"negative length", "impossible length", patch(8, "\xff")},
		{"short length", "impossible length", patch(11, "\x30")},
		{"negative last offset", "impossible offsets", with(lastDelta(-1))},
		{"negative count", "impossible count", with(func(b *kmsg.RecordBatch) { b.NumRecords = -1 })},
		{"more records than offsets", "impossible count", with(lastDelta(0))},
		{"more records than bytes", "impossible count", with(func(b *kmsg.RecordBatch) { b.NumRecords = 1000 })},
		{"a record missing", "record 3 of 3 runs past", with(func(b *kmsg.RecordBatch) { b.NumRecords = 3 })},
		{"a record too many", "left over", with(func(b *kmsg.RecordBatch) { b.NumRecords = 1 })},
		{"unknown codec", "codec 5", with(func(b *kmsg.RecordBatch) { b.Attributes = 5 })},
		{"offset repeats", "out of order", plain.encode(40, at(1, 1))},
		{"offset beyond the last", "out of order", plain.encode(40, at(5), lastDelta(4))},
		{"endless varint", "runs past", raw(strings.Repeat("\xff", 12))},
		{"null record", "do not add up", raw("\x01\x00\x00\x00\x01\x01\x00")},
		{"key too long", "do not add up", raw("\x0c\x00\x00\x00\x7e\x01\x00")},
		{"key length below -1", "do not add up", raw("\x0c\x00\x00\x00\x03\x01\x00")},
		{"headers missing", "do not add up", raw("\x0c\x00\x00\x00\x01\x01\x02")},
		{"negative header count", "do not add up", raw("\x0c\x00\x00\x00\x01\x01\x01")},
		{"bytes after no headers", "do not add up", raw("\x0e\x00\x00\x00\x01\x01\x00\x00")},
		{"marker without a type", "marker has a key", plain.encode(40, []kmsg.Record{{}}, transactional(1), control)},
		{"marker of two records", "marker has 2 records", plain.encode(40, at(0, 1), transactional(1), control)},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			for _, codec := range testCodecs[:2] {
				good := codec.encode(30, at(0, 1))
				got, err := Decode(slices.Concat(good, tt.batch, plain.encode(5000, at(0))), Options{Aborted: []Aborted{{1, 35}}})
				if err == nil || !strings.Contains(err.Error(), "at offset 40: ") || !strings.Contains(err.Error(), tt.cause) || errors.Is(err, ErrTooLarge) {
					t.Errorf("got error %v, want one with offset 40 and %q", err, tt.cause)
				}
				wantRecords(t, got.Block, []Record{ours(30, at(0)[0]), ours(30, at(1)[0])})
				if got.Next != 32 || got.Used != len(good) {
					t.Errorf("next is %d and used %d: the bad batch was passed over", got.Next, got.Used)
				}
			}
		})
	}
}

// The checksum does not cover the base offset.
func TestImpossibleBaseOffsetIsAnError(t *testing.T) {
	t.Parallel()
	for _, base := range []int64{-1, 31, math.MaxInt64} {
		got, err := Decode(slices.Concat(plain.encode(30, at(0, 1)), plain.encode(base, at(0, 1))), Options{})
		if err == nil || !strings.Contains(err.Error(), "impossible offsets") || got.Next != 32 {
			t.Errorf("base %d: got next %d and error %v", base, got.Next, err)
		}
	}
}
