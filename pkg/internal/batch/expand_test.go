package batch

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestLimitIsExactAndPerBatch(t *testing.T) {
	t.Parallel()
	records := []kmsg.Record{{Value: make([]byte, 300_000)}}
	size := len(plain.encode(0, records)) - atRecords
	for _, c := range testCodecs {
		data := slices.Concat(c.encode(7, records), c.encode(8, records))
		if got, err := Decode(data, Options{MaxBatchBytes: size}); err != nil || got.Block.Len() != 2 {
			t.Errorf("%s at the limit: got %d records and %v", c.name, got.Block.Len(), err)
		}
		got, err := Decode(data, Options{From: 7, MaxBatchBytes: size - 1})
		if !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "offset 7") || got.Next != 7 {
			t.Errorf("%s over the limit: got next %d and %v", c.name, got.Next, err)
		}
	}
}

// A pooled buffer can be of any size, so a batch can outgrow it at any point.
func TestExpandOutgrowsAnyBuffer(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 5))
	var x expander
	for _, c := range testCodecs {
		for range 12 {
			records := make([]kmsg.Record, 1+rng.IntN(1<<rng.IntN(13)))
			for i := range records {
				records[i] = benchRecord(rng, i)
			}
			want := plain.encode(0, records)[atRecords:]
			dst := make([]byte, 3, 3+rng.IntN(len(want)+20))
			got, err := x.expand(dst, c.encode(0, records), len(want)+rng.IntN(2)<<20)
			if err != nil || !bytes.Equal(got[3:], want) {
				t.Fatalf("%s: %d bytes into a buffer of %d gave %d and %v", c.name, len(want), cap(dst), len(got), err)
			}
		}
	}
}

func TestCutOffBatchOverTheLimitIsRefusedBeforeItIsFetched(t *testing.T) {
	t.Parallel()
	data := plain.encode(0, []kmsg.Record{{Value: make([]byte, 2000)}})
	if _, err := Decode(data[:100], Options{MaxBatchBytes: 1000}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

// The tests that call allocated count the whole process, so they are not parallel.
func allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestLimitComesBeforeMemoryIsSpent(t *testing.T) {
	claim := func(count int32) func(*kmsg.RecordBatch) {
		return func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = count, math.MaxInt32 }
	}
	inputs := map[string][]byte{
		"count":                      plain.encode(0, at(0), claim(math.MaxInt32)),
		"count that its bytes allow": testCodecs[1].encode(0, []kmsg.Record{{Value: make([]byte, 1_000_000)}}, claim(100_000)),
	}
	bomb := []kmsg.Record{{Value: make([]byte, 32<<20)}}
	for _, c := range testCodecs[1:] {
		inputs[c.name] = c.encode(0, bomb)
	}
	for name, data := range inputs {
		var err error
		spent := allocated(func() { _, err = Decode(data, Options{MaxBatchBytes: 2 << 20}) })
		if !errors.Is(err, ErrTooLarge) || spent > 16<<20 { // lz4 alone has two buffers of 4 MiB
			t.Errorf("%s: allocated %d bytes and returned %v", name, spent, err)
		}
	}
}

func TestManyBatchesNearTheLimitTakeLinearMemory(t *testing.T) {
	const batches, size = 200, 60_000
	value := bytes.Repeat([]byte("v"), size)
	var data []byte
	for i := range int64(batches) {
		data = append(data, testCodecs[2].encode(i, []kmsg.Record{{Value: value}})...)
	}
	var got Decoded
	if spent := allocated(func() { got = must(Decode(data, Options{MaxBatchBytes: size + 100})) }); spent > 5*batches*size {
		t.Errorf("allocated %d bytes for %d", spent, batches*size)
	}

	// A buffer this large is handed to the block, and must not be used again.
	must(Decode(testCodecs[2].encode(0, []kmsg.Record{{Value: make([]byte, size)}}), Options{}))
	if got.Block.Len() != batches || !bytes.Equal(got.Block.Value(0), value) {
		t.Error("a later Decode changed the block")
	}
}

func TestDamagedCompressionIsAnErrorAndSparesTheNextBatch(t *testing.T) {
	t.Parallel()
	for _, c := range testCodecs[1:] {
		for _, damage := range []func(*kmsg.RecordBatch){
			func(b *kmsg.RecordBatch) { b.Records = b.Records[:len(b.Records)*2/3] },
			func(b *kmsg.RecordBatch) { b.Records = []byte("this is not compressed at all") },
		} {
			_, err := Decode(c.encode(3, at(0, 1, 2), damage), Options{})
			if err == nil || !strings.Contains(err.Error(), "offset 3: malformed") || errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s: got %v", c.name, err)
			}
			wantRecords(t, must(Decode(c.encode(3, at(0)), Options{})).Block, []Record{ours(3, at(0)[0])})
		}
	}
}
