package batch

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A real log has gaps, empty batches and transactions. kafka-go's own decoders get most of these wrong.
func TestDecodeFindsRecordsAndNextOffset(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name    string
		batches [][]byte
		options Options
		want    []int64
		next    int64
	}{
		{name: "nothing", options: Options{From: 7}, next: 7},
		{
			name:    "aborted transaction",
			batches: [][]byte{plain.encode(0, at(0, 1), transactional(1)), marker(2, 1, abort), plain.encode(3, at(0))},
			options: Options{Aborted: []Aborted{{1, 0}}}, want: []int64{3}, next: 4,
		},
		{
			name: "a producer commits, aborts and commits, among others, listed out of order",
			batches: [][]byte{
				plain.encode(0, at(0), transactional(1)), marker(1, 1, commit),
				plain.encode(2, at(0), transactional(1)), plain.encode(3, at(0), transactional(2)),
				marker(4, 2, commit), plain.encode(5, at(0), transactional(1)), marker(6, 1, abort),
				plain.encode(7, at(0), transactional(1)), plain.encode(8, at(0), transactional(2)),
			},
			options: Options{Aborted: []Aborted{{2, 8}, {1, 2}}}, want: []int64{0, 3, 7}, next: 9,
		},
		{
			name:    "transaction aborted since before the fetch",
			batches: [][]byte{plain.encode(10, at(0), transactional(1)), marker(11, 1, abort), plain.encode(12, at(0), transactional(1))},
			options: Options{From: 10, Aborted: []Aborted{{1, 4}}}, want: []int64{12}, next: 13,
		},
		{
			name:    "abort marker before From",
			batches: [][]byte{plain.encode(0, at(0), transactional(1)), marker(1, 1, abort), plain.encode(2, at(0), transactional(1))},
			options: Options{From: 2, Aborted: []Aborted{{1, 0}}}, want: []int64{2}, next: 3,
		},
		{name: "only a control record", batches: [][]byte{marker(5, 1, commit)}, options: Options{From: 5}, next: 6},
		{name: "only an empty batch", batches: [][]byte{plain.encode(4, nil, lastDelta(5))}, options: Options{From: 4}, next: 10},
		{
			name:    "two empty batches between records",
			batches: [][]byte{plain.encode(0, at(0)), plain.encode(1, nil), plain.encode(2, nil, lastDelta(1)), plain.encode(4, at(0))},
			want:    []int64{0, 4}, next: 5,
		},
		{name: "tail compacted away", batches: [][]byte{plain.encode(0, at(0, 1), lastDelta(9))}, want: []int64{0, 1}, next: 10},
		{name: "From in a compacted tail", batches: [][]byte{plain.encode(0, at(0, 1), lastDelta(9))}, options: Options{From: 2}, next: 10},
		{name: "From in mid-batch", batches: [][]byte{plain.encode(10, at(0, 1, 2, 3))}, options: Options{From: 12}, want: []int64{12, 13}, next: 14},
		{name: "From beyond all", batches: [][]byte{plain.encode(0, at(0))}, options: Options{From: 9}, next: 9},
		{name: "gaps", batches: [][]byte{plain.encode(0, at(1, 4)), plain.encode(100, at(7))}, want: []int64{1, 4, 107}, next: 108},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			data := slices.Concat(tt.batches...)
			got := must(Decode(data, tt.options))
			if !slices.Equal(offsets(got.Block), tt.want) || got.Next != tt.next || got.Used != len(data) {
				t.Errorf("got %v, next %d, used %d; want %v, %d, %d", offsets(got.Block), got.Next, got.Used, tt.want, tt.next, len(data))
			}
			if len(tt.want) == 0 && got.Block.Size() != 0 {
				t.Errorf("an empty block pins %d bytes", got.Block.Size())
			}

			// One batch at a time must come to the same.
			var stepwise []int64
			o := tt.options
			for o.Budget = 1; len(data) > 0; {
				step := must(Decode(data, o))
				stepwise = append(stepwise, offsets(step.Block)...)
				data, o.From, o.Aborted = data[step.Used:], step.Next, step.Aborted
			}
			if !slices.Equal(stepwise, tt.want) || o.From != tt.next {
				t.Errorf("in steps: got %v, next %d", stepwise, o.From)
			}
		})
	}
}

func TestDecodeKeepsNullAndEmptyApart(t *testing.T) {
	t.Parallel()
	records := []kmsg.Record{
		{Key: []byte{}, Headers: []kmsg.Header{{Key: "null"}, {Key: "", Value: []byte{}}}},
		{OffsetDelta: 1, Value: []byte{}},
	}
	wantRecords(t, must(Decode(plain.encode(0, records), Options{})).Block, []Record{
		{Time: testTime, Key: []byte{}, Headers: Headers{Count: 2, Bytes: []byte("\x08null\x01\x00\x00")}},
		{Offset: 1, Time: testTime, Value: []byte{}},
	})
}

func TestDecodeUsesTheBrokersTime(t *testing.T) {
	t.Parallel()
	data := plain.encode(0, []kmsg.Record{{TimestampDelta64: 5}}, func(b *kmsg.RecordBatch) {
		b.Attributes, b.MaxTimestamp = 0x08, testTime+9000
	})
	wantRecords(t, must(Decode(data, Options{})).Block, []Record{{Time: testTime + 9000, LogAppendTime: true}})
}

func TestDecodeStopsAtACutOffBatch(t *testing.T) {
	t.Parallel()
	first, second := plain.encode(0, at(0, 1)), plain.encode(2, at(0, 1))
	for cut := range second {
		got := must(Decode(slices.Concat(first, second[:cut]), Options{}))
		partial := len(second)
		if cut < 12 {
			partial = 0
		}
		if got.Block.Len() != 2 || got.Next != 2 || got.Used != len(first) || got.Partial != partial {
			t.Fatalf("cut at %d: got %+v", cut, got)
		}
	}
}

func TestDecodeStopsAfterTheBudget(t *testing.T) {
	t.Parallel()
	for _, c := range testCodecs {
		var data []byte
		for i := range int64(10) {
			data = append(data, c.encode(i, []kmsg.Record{{Value: make([]byte, 1000)}})...)
		}
		got := must(Decode(data, Options{Budget: 2500}))
		if got.Block.Len() != 3 || got.Next != 3 || got.Used != len(data)/10*3 || got.Block.Size() <= 2500 {
			t.Errorf("%s: got %d records, next %d, used %d, size %d", c.name, got.Block.Len(), got.Next, got.Used, got.Block.Size())
		}
	}
}

func TestDecodeAliasesUncompressedData(t *testing.T) {
	t.Parallel()
	data := slices.Clip(plain.encode(0, []kmsg.Record{{Value: []byte("x")}}))
	b := must(Decode(data, Options{})).Block
	if &b.Value(0)[0] != &data[len(data)-2] || b.Size() != len(data)+entrySize {
		t.Errorf("the value was copied, or size %d is not the input's plus one entry", b.Size())
	}
}

func TestDecodeAgreesWithFranz(t *testing.T) {
	t.Parallel()
	var previous *Block
	var previousWant []Record
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var data []byte
		var want []Record
		next := rng.Int64N(1 << 40)
		from := next + rng.Int64N(5)
		for range 1 + rng.IntN(5) {
			records := make([]kmsg.Record, 1+rng.IntN(20))
			base, delta := next+rng.Int64N(3), int32(-1)
			for i := range records {
				delta += 1 + rng.Int32N(8)
				records[i] = randomRecord(rng)
				records[i].OffsetDelta = delta
				if r := ours(base, records[i]); r.Offset >= from {
					want = append(want, r)
				}
			}
			codec := plain
			if rng.IntN(2) == 0 {
				codec = testCodecs[rng.IntN(len(testCodecs))]
			}
			data, next = append(data, codec.encode(base, records)...), base+int64(delta)+1
		}

		got := must(Decode(data, Options{From: from}))
		wantRecords(t, got.Block, want)
		if got.Next != max(from, next) {
			t.Fatalf("seed %d: next is %d, want %d", seed, got.Next, max(from, next))
		}
		if previous != nil { // it must share no pooled memory with this one
			wantRecords(t, previous, previousWant)
		}
		previous, previousWant = got.Block, want
	}
}

// The files in testdata are fetched from Apache Kafka 4.4.0, whose own Java codecs compressed them.
func TestDecodeReadsWhatKafkaWrote(t *testing.T) {
	t.Parallel()
	var want []Record
	for i, key := range []string{"key-0", "key-1", "key-2"} {
		want = append(want, ours(0, kmsg.Record{
			OffsetDelta: int32(i), TimestampDelta64: int64(i), Key: []byte(key),
			Value: []byte(strings.Repeat("order ", 8000)), Headers: []kmsg.Header{{Key: "h", Value: []byte("v")}},
		}))
	}
	for _, codec := range []string{"gzip", "snappy", "lz4", "zstd"} {
		data := must(os.ReadFile("testdata/" + codec + ".bin"))
		if got := frame(data).codec().String(); got != codec {
			t.Errorf("%s.bin is %s", codec, got)
		}
		wantRecords(t, must(Decode(data, Options{})).Block, want)
	}

	// One producer commits, aborts, commits and aborts, on a LogAppendTime topic.
	got := must(Decode(must(os.ReadFile("testdata/transactions.bin")), Options{Aborted: []Aborted{{1, 2}, {1, 6}}}))
	if !slices.Equal(offsets(got.Block), []int64{0, 4}) || got.Next != 8 {
		t.Fatalf("got offsets %v, next %d", offsets(got.Block), got.Next)
	}
	if r := got.Block.Record(1); string(r.Value) != "kept-2" || !r.LogAppendTime || r.Time <= testTime {
		t.Errorf("got %+v", r)
	}
}
