package deadletter

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestClueAgreesWithContains(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	text := func(size int) string {
		b := make([]byte, size)
		for i := range b {
			b[i] = "aAbBc"[random.IntN(5)]
		}
		return string(b)
	}
	for range 300 {
		needle := text(random.IntN(8))
		c := newClue(needle)
		for range 10 {
			headers := text(random.IntN(300))
			if want := strings.Contains(strings.ToLower(headers), strings.ToLower(needle)); c.mayBeIn([]byte(headers)) != want {
				t.Fatalf("%q in %q: want %v", needle, headers, want)
			}
		}
	}
}
