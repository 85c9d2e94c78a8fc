//go:build linux

package main

import (
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/scripts/bench/probe"
)

// audit is what a contender's calls show about the measured records.
type audit struct {
	Early      int `json:"early"`        // retries that came before their delay had passed
	Missing    int `json:"missing"`      // calls that never came
	Extra      int `json:"extra"`        // calls beyond those expected
	OutOfOrder int `json:"out_of_order"` // first calls that passed an earlier record of their key

	// For workloads with a rate, the 99th percentile in milliseconds.
	FirstCall float64 `json:"first_call_p99_ms,omitempty"` // from sending to the first call
	Late      float64 `json:"late_p99_ms,omitempty"`       // from a retry's due time to its call
}

// newAudit holds calls against w. Under strict order, a first call is also out of
// order if the record before it in its key still has calls to come.
func newAudit(w workload, strict bool, keys []int32, sent []int64, calls []probe.Call) audit {
	var (
		a               audit
		firstCall, late []float64
		made            = make([]int, w.total())
		lastAt          = make([]int64, w.total())
		latestOfKey     = map[int32]int{}
	)
	for _, call := range calls {
		seq := int(call.Seq)
		if seq < w.warmUp {
			continue
		}
		switch n := made[seq]; {
		case n >= w.calls(seq):
			a.Extra++
		case n == 0:
			before, seen := latestOfKey[keys[seq]]
			if seen && keys[seq] != noKey && (before > seq || strict && made[before] < w.calls(before)) {
				a.OutOfOrder++
			}
			latestOfKey[keys[seq]] = seq
			firstCall = append(firstCall, float64(call.Micros-sent[seq])/1000)
		default:
			after := time.Duration(call.Micros-lastAt[seq])*time.Microsecond - w.sleep() - w.delays[n-1]
			if after < -time.Millisecond { // A due time has only whole milliseconds.
				a.Early++
			}
			if !w.job(seq).Hangs {
				late = append(late, after.Seconds()*1000)
			}
		}
		made[seq]++
		lastAt[seq] = call.Micros
	}
	for seq := w.warmUp; seq < w.total(); seq++ {
		a.Missing += max(0, w.calls(seq)-made[seq])
	}
	if w.rate > 0 {
		a.FirstCall, a.Late = quantile(firstCall, 0.99), quantile(late, 0.99)
	}
	return a
}

// quantile sorts values, and interpolates between the two nearest. It is 0 for none.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	rank := q * float64(len(values)-1)
	below := int(rank)
	return values[below] + (rank-float64(below))*(values[min(below+1, len(values)-1)]-values[below])
}
