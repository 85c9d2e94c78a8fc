package deadletter

import (
	"math/rand/v2"
	"testing"
)

func TestHistogramFitsAnyRange(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for spread := int64(1); spread < 1e14; spread *= 3 {
		var h histogram
		h.add(-1)
		times := make([]int64, 200)
		for i := range times {
			times[i] = 1700000000000 + random.Int64N(spread)
			h.add(times[i])
		}
		total := 0
		for _, b := range h.buckets() {
			want := 0
			for _, ms := range times {
				if b.Start.UnixMilli() <= ms && ms < b.End.UnixMilli() {
					want++
				}
			}
			if total += b.Count; b.Count != want {
				t.Fatalf("%+v should count %d", b, want)
			}
		}
		if total != len(times) || len(h.buckets()) > maxBuckets {
			t.Fatalf("spread %d: %d records in %d buckets", spread, total, len(h.buckets()))
		}
	}
}
