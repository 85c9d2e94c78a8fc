package deadletter

import "time"

// Bucket counts the records written from Start up to, but not including, End.
type Bucket struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Count int       `json:"count"`
}

const maxBuckets = 60

// widenings lead from a second through 5 s, 15 s, 1 min, 5 min, 15 min, 1 h, 3 h, 6 h
// and 12 h to a day. After that, buckets double.
var widenings = [...]int64{5, 3, 4, 5, 3, 4, 3, 2, 2, 2}

// histogram counts timestamps whose range is not known in advance, widening its buckets to fit.
type histogram struct {
	level       int
	width       int64         // in ms
	first, last int64         // bucket numbers
	counts      map[int64]int // by bucket number: time / width
}

func (h *histogram) add(ms int64) {
	if !isDate(ms) {
		return
	}
	if h.counts == nil {
		*h = histogram{width: 1000, first: ms / 1000, last: ms / 1000, counts: map[int64]int{}}
	}
	n := ms / h.width
	h.counts[n]++
	h.first, h.last = min(h.first, n), max(h.last, n)
	for h.last-h.first >= maxBuckets {
		factor := widenings[min(h.level, len(widenings)-1)]
		wider := map[int64]int{}
		for n, count := range h.counts {
			wider[n/factor] += count
		}
		*h = histogram{h.level + 1, h.width * factor, h.first / factor, h.last / factor, wider}
	}
}

func (h *histogram) buckets() []Bucket {
	buckets := []Bucket{}
	for n := h.first; h.counts != nil && n <= h.last; n++ {
		buckets = append(buckets, Bucket{time.UnixMilli(n * h.width).UTC(), moment((n + 1) * h.width), h.counts[n]})
	}
	return buckets
}
