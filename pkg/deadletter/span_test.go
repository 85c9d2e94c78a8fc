package deadletter

import (
	"math/rand/v2"
	"testing"
)

func TestSpansAgreeWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var ss spans
		set := map[int64]bool{}
		for range random.IntN(8) {
			from := random.Int64N(50)
			ss = append(ss, span{from, from + 1 + random.Int64N(6)})
			for n := from; n < ss[len(ss)-1].to(); n++ {
				set[n] = true
			}
		}
		whole := span{random.Int64N(30), random.Int64N(60)}
		union := ss.union(0)
		rest := union.rest(whole)
		for n := range int64(60) {
			if union.advance(n) != set[n] || rest.advance(n) != (!set[n] && whole.from() <= n && n < whole.to()) {
				t.Fatalf("offset %d of %v in %v", n, set, whole)
			}
		}
	}
}
