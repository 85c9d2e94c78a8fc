//go:build linux

package main

import (
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/scripts/bench/probe"
)

func TestAuditFindsEachFault(t *testing.T) {
	// Two records of one key, each of which fails once.
	w := workload{measured: 2, failing: 100, fails: 1, delays: []time.Duration{100 * time.Millisecond}}
	for name, c := range map[string]struct {
		calls  [][2]int // seq, ms
		strict bool
		want   audit
	}{
		"clean":          {calls: [][2]int{{0, 0}, {1, 1}, {0, 100}, {1, 101}}},
		"early":          {calls: [][2]int{{0, 0}, {1, 1}, {0, 98}, {1, 101}}, want: audit{Early: 1}},
		"missing":        {calls: [][2]int{{0, 0}, {0, 100}}, want: audit{Missing: 2}},
		"extra":          {calls: [][2]int{{0, 0}, {1, 1}, {0, 100}, {1, 101}, {1, 300}}, want: audit{Extra: 1}},
		"out of order":   {calls: [][2]int{{1, 0}, {0, 1}, {1, 100}, {0, 101}}, want: audit{OutOfOrder: 1}},
		"strict, passed": {calls: [][2]int{{0, 0}, {1, 1}, {0, 100}, {1, 101}}, strict: true, want: audit{OutOfOrder: 1}},
		"strict, clean":  {calls: [][2]int{{0, 0}, {0, 100}, {1, 101}, {1, 201}}, strict: true},
	} {
		var calls []probe.Call
		for _, call := range c.calls {
			calls = append(calls, probe.Call{Seq: uint32(call[0]), Micros: int64(call[1]) * 1000})
		}
		if got := newAudit(w, c.strict, []int32{7, 7}, []int64{0, 0}, calls); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestMedian(t *testing.T) {
	if odd, even := quantile([]float64{9, 1, 2}, 0.5), quantile([]float64{4, 1, 2, 9}, 0.5); odd != 2 || even != 3 {
		t.Errorf("got %v and %v, want 2 and 3", odd, even)
	}
}
