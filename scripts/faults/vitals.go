package main

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// vitals is a worker's state at one moment.
type vitals struct {
	Time                             time.Time
	Ready                            bool
	Problems                         []string `json:",omitempty"`
	HeapKiB, Goroutines, Connections int
}

// keepVitals logs the process's vitals twice a second.
func keepVitals(log io.Writer, consumers []*retry.Consumer) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ; ; time.Sleep(500 * time.Millisecond) {
		metrics.Read(heap)
		v := vitals{
			Time: time.Now(), Ready: true,
			HeapKiB: int(heap[0].Value.Uint64() >> 10), Goroutines: runtime.NumGoroutine(), Connections: sockets(),
		}
		for _, c := range consumers {
			stats := c.Stats()
			v.Ready = v.Ready && stats.Ready
			for _, p := range stats.Problems {
				v.Problems = append(v.Problems, p.String())
			}
		}
		if err := json.NewEncoder(log).Encode(v); err != nil {
			fatal(err)
		}
	}
}

func sockets() int {
	files, err := os.ReadDir("/dev/fd")
	if err != nil {
		fatal(err)
	}
	n := 0
	for _, f := range files {
		if info, err := os.Stat("/dev/fd/" + f.Name()); err == nil && info.Mode()&fs.ModeSocket != 0 {
			n++
		}
	}
	return n
}

// trend is the median of one measure in each fifth of a worker's life.
type trend struct {
	name    string
	medians [5]int
}

func trendsOf(life []vitals) []trend {
	of := func(name string, measure func(vitals) int) trend {
		t := trend{name: name}
		for i := range t.medians {
			var values []int
			for _, v := range life[i*len(life)/5 : (i+1)*len(life)/5] {
				values = append(values, measure(v))
			}
			slices.Sort(values)
			t.medians[i] = values[len(values)/2]
		}
		return t
	}
	return []trend{
		of("live heap, KiB", func(v vitals) int { return v.HeapKiB }),
		of("goroutines", func(v vitals) int { return v.Goroutines }),
		of("connections", func(v vitals) int { return v.Connections }),
	}
}

// flat reports whether the last fifth is within a fifth of the second. The first is for warming up.
func (t trend) flat() bool { return t.medians[4] <= t.medians[1]+t.medians[1]/5 }

func (t trend) String() string { return fmt.Sprint(t.name, " ", t.medians) }
