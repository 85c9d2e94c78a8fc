package batch

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/compress/gzip"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestBuilderAgreesWithFranz(t *testing.T) {
	t.Parallel()
	var b Builder
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 2))
		b.Reset()
		records := make([]kmsg.Record, 1+rng.IntN(80))
		var want []Record
		maxTime := int64(testTime)
		for i := range records {
			records[i] = randomRecord(rng)
			records[i].OffsetDelta, records[0].TimestampDelta64 = int32(i), 0
			r := ours(0, records[i])
			want, maxTime = append(want, r), max(maxTime, r.Time)

			predicted := b.SizeWith(r)
			if b.Add(r); b.Size() != predicted || b.Len() != i+1 {
				t.Fatalf("seed %d: size %d was predicted as %d; length is %d after %d", seed, b.Size(), predicted, b.Len(), i+1)
			}
		}

		theirs := plain.encode(0, records, func(h *kmsg.RecordBatch) {
			h.MaxTimestamp, h.PartitionLeaderEpoch, h.ProducerEpoch, h.FirstSequence = maxTime, -1, -1, -1
		})
		codec := compress.Compression(1 + seed%4)
		packed := must(b.Finish(codec))
		if got := must(b.Finish(compress.None)); !bytes.Equal(got, theirs) || len(got) != b.Size() {
			t.Fatalf("seed %d: got\n%x, want\n%x", seed, got, theirs)
		}

		var header kmsg.RecordBatch
		must(0, header.ReadFrom(packed))
		expanded := must(kgo.DefaultDecompressor().Decompress(header.Records, kgo.CompressionCodecType(header.Attributes)))
		if header.Attributes != int16(codec) || !bytes.Equal(expanded, theirs[atRecords:]) {
			t.Fatalf("seed %d: franz-go reads %s differently", seed, codec)
		}
		wantRecords(t, must(Decode(packed, Options{})).Block, want)
	}
}

func TestFinishWithUsesTheCodecsSettings(t *testing.T) {
	t.Parallel()
	var b Builder
	r := Record{Value: bytes.Repeat([]byte("order "), 1000)}
	b.Add(r)
	weak, strong := must(b.FinishWith(&gzip.Codec{Level: -2})), must(b.FinishWith(&gzip.Codec{Level: 9})) // -2 finds no repeats
	if len(strong) >= len(weak) {
		t.Errorf("got %d bytes at the best level and %d at the worst", len(strong), len(weak))
	}
	wantRecords(t, must(Decode(strong, Options{})).Block, []Record{r})
}

func TestBuilderRefusesWhatNoBrokerWouldTake(t *testing.T) {
	t.Parallel()
	var b Builder
	if _, err := b.Finish(compress.None); err == nil {
		t.Error("finished an empty batch")
	}
	b.Add(Record{})
	if _, err := b.Finish(5); err == nil {
		t.Error("finished with an unknown codec")
	}
}

func TestWarmBuilderDoesNotAllocate(t *testing.T) {
	var b Builder
	r := ours(0, at(0)[0])
	if n := testing.AllocsPerRun(10, func() {
		b.Reset()
		b.Add(r)
		must(b.Finish(compress.None))
	}); n != 0 {
		t.Errorf("got %v allocations", n)
	}
}
