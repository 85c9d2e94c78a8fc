package batch

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Batches in these tests are written by franz-go, which shares no code with this package.

const testTime = 1_700_000_000_000

type testCodec struct {
	name     string
	code     int16
	compress func([]byte) []byte
}

var (
	plain      = testCodec{"none", 0, func(b []byte) []byte { return b }}
	testCodecs = []testCodec{
		plain,
		{"gzip", 1, franz(kgo.GzipCompression())},
		{"snappy", 2, franz(kgo.SnappyCompression())},
		{"xerial", 2, func(b []byte) []byte { return xerial.Encode(nil, b) }},
		{"lz4", 3, franz(kgo.Lz4Compression())},
		{"zstd", 4, franz(kgo.ZstdCompression())},
		{"zstd-stream", 4, zstdStream},
	}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func franz(codec kgo.CompressionCodec) func([]byte) []byte {
	c := must(kgo.DefaultCompressor(codec))
	return func(b []byte) []byte {
		out, _ := c.Compress(new(bytes.Buffer), b)
		return out
	}
}

// zstdStream leaves out the content's size, as Java does.
func zstdStream(b []byte) []byte {
	var out bytes.Buffer
	w := must(zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<17)))
	must(w.Write(b))
	must(0, w.Flush())
	must(0, w.Close())
	return out.Bytes()
}

// encode writes one batch, after edits to its header.
func (c testCodec) encode(base int64, records []kmsg.Record, edits ...func(*kmsg.RecordBatch)) []byte {
	b := kmsg.RecordBatch{
		FirstOffset: base, Magic: 2, Attributes: c.code, ProducerID: -1,
		FirstTimestamp: testTime, MaxTimestamp: testTime, NumRecords: int32(len(records)),
	}
	for _, r := range records {
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		b.Records, b.LastOffsetDelta = r.AppendTo(b.Records), r.OffsetDelta
	}
	b.Records = c.compress(b.Records)
	for _, edit := range edits {
		edit(&b)
	}
	b.Length = int32(49 + len(b.Records))
	return sealed(b.AppendTo(nil))
}

// sealed gives one batch the right checksum.
func sealed(b []byte) []byte {
	binary.BigEndian.PutUint32(b[17:], crc32.Checksum(b[21:], crc32.MakeTable(crc32.Castagnoli)))
	return b
}

// at makes a record for each offset delta.
func at(deltas ...int32) []kmsg.Record {
	records := make([]kmsg.Record, len(deltas))
	for i, d := range deltas {
		records[i] = kmsg.Record{OffsetDelta: d, Key: []byte("key"), Value: fmt.Append(nil, "value-", d)}
	}
	return records
}

func lastDelta(d int32) func(*kmsg.RecordBatch) {
	return func(b *kmsg.RecordBatch) { b.LastOffsetDelta = d }
}

func transactional(producer int64) func(*kmsg.RecordBatch) {
	return func(b *kmsg.RecordBatch) { b.ProducerID, b.Attributes = producer, b.Attributes|0x10 }
}

func control(b *kmsg.RecordBatch) { b.Attributes |= 0x20 }

const abort, commit = 0, 1

func marker(offset, producer int64, kind byte) []byte {
	return plain.encode(offset, []kmsg.Record{{Key: []byte{0, 0, 0, kind}, Value: make([]byte, 6)}}, transactional(producer), control)
}

func offsets(b *Block) []int64 {
	var list []int64
	for i := range b.Len() {
		list = append(list, b.Offset(i))
	}
	return list
}

// randomBytes favours null, empty, and lengths at which a varint grows.
func randomBytes(rng *rand.Rand) []byte {
	size := []int{-1, 0, 1, 63, 64, rng.IntN(40), rng.IntN(300), rng.IntN(300)}[rng.IntN(8)]
	if rng.IntN(100) == 0 {
		size = 8191 + rng.IntN(2)
	}
	if size < 0 {
		return nil
	}
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(rng.IntN(4) * 85)
	}
	return b
}

func randomRecord(rng *rand.Rand) kmsg.Record {
	r := kmsg.Record{TimestampDelta64: rng.Int64N(1<<rng.IntN(42)) - 1000, Key: randomBytes(rng), Value: randomBytes(rng)}
	count := rng.IntN(4)
	if rng.IntN(100) == 0 {
		count = 70
	}
	for range count {
		r.Headers = append(r.Headers, kmsg.Header{Key: strings.Repeat("h", rng.IntN(3)*40), Value: randomBytes(rng)})
	}
	return r
}

// ours converts a record of a batch that starts at base and at testTime.
func ours(base int64, r kmsg.Record) Record {
	out := Record{Offset: base + int64(r.OffsetDelta), Time: testTime + r.TimestampDelta64, Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		out.Headers.Add(h.Key, h.Value)
	}
	return out
}

func wantRecords(t *testing.T, got *Block, want []Record) {
	t.Helper()
	if got.Len() != len(want) {
		t.Fatalf("got %d records, want %d", got.Len(), len(want))
	}
	for i := range want {
		r := got.Record(i)
		if !reflect.DeepEqual(r, want[i]) { // tells nil from empty
			t.Fatalf("record %d:\n got %#v\nwant %#v", i, r, want[i])
		}
		if slices.ContainsFunc([][]byte{r.Key, r.Value, r.Headers.Bytes}, func(b []byte) bool { return cap(b) != len(b) }) {
			t.Fatalf("record %d has a slice with spare capacity", i)
		}
	}
}
