package console

import (
	"time"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

// chart is a histogram, laid out in percent of its box.
type chart struct {
	Bars     []bar
	Peak     deadletter.Bucket
	Step     time.Duration
	From, To time.Time
}

type bar struct {
	deadletter.Bucket
	X, Y, Width, Height float64
	URL                 string // the list, narrowed to this bar
}

// newChart returns nil if there are no buckets.
func newChart(buckets []deadletter.Bucket, q query, path string) *chart {
	if len(buckets) == 0 {
		return nil
	}
	const (
		fewestSlots = 24 // so that a lone bucket is a bar, not a wall
		lowest      = 3  // so that one record shows beside a million
	)
	c := &chart{Step: buckets[0].End.Sub(buckets[0].Start), To: buckets[len(buckets)-1].End}
	for _, b := range buckets {
		if b.Count > c.Peak.Count {
			c.Peak = b
		}
	}
	padding := max(0, fewestSlots-len(buckets))
	c.From = buckets[0].Start.Add(-time.Duration(padding) * c.Step)
	slot := 100 / float64(padding+len(buckets))
	for i, b := range buckets {
		if b.Count > 0 {
			height := max(lowest, 100*float64(b.Count)/float64(c.Peak.Count))
			narrowed := q.pinned(deadletter.Filter{Since: b.Start, Until: b.End})
			c.Bars = append(c.Bars, bar{b, (float64(padding+i) + 0.1) * slot, 100 - height, 0.8 * slot, height, narrowed.At(path)})
		}
	}
	return c
}
