package batch

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// benchRecords is about one fetch of 1 MiB.
const benchRecords = 4000

func benchRecord(rng *rand.Rand, i int) kmsg.Record {
	value := fmt.Appendf(nil, `{"order":%d,"note":"%x%0160d`, rng.Int64(), rng.Int64(), 0)
	return kmsg.Record{OffsetDelta: int32(i), Key: fmt.Appendf(nil, "%016x", rng.Int64()), Value: value[:200]}
}

func reportPerRecord(b *testing.B) {
	b.Helper()
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*benchRecords), "ns/record")
}

func BenchmarkDecode(b *testing.B) {
	for _, c := range testCodecs {
		for _, perBatch := range []int{500, 1} {
			b.Run(fmt.Sprintf("%s/%d", c.name, perBatch), func(b *testing.B) {
				rng := rand.New(rand.NewPCG(1, 4))
				var data []byte
				for base := 0; base < benchRecords; base += perBatch {
					records := make([]kmsg.Record, perBatch)
					for i := range records {
						records[i] = benchRecord(rng, i)
					}
					data = append(data, c.encode(int64(base), records)...)
				}
				b.ReportAllocs()
				for b.Loop() {
					must(Decode(data, Options{}))
				}
				reportPerRecord(b)
			})
		}
	}
}

func BenchmarkBuilder(b *testing.B) {
	r := ours(0, benchRecord(rand.New(rand.NewPCG(1, 4)), 0))
	var builder Builder
	b.ReportAllocs()
	for b.Loop() {
		builder.Reset()
		for range benchRecords {
			builder.Add(r)
		}
		must(builder.Finish(compress.None))
	}
	reportPerRecord(b)
}
