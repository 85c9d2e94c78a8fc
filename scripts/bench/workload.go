//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/scripts/bench/probe"
)

// workload says which records there are and what becomes of them. One process
// gets the warm-up records and then the measured ones.
type workload struct {
	name             string
	warmUp, measured int
	failing          int   // percent of the records
	fails            uint8 // calls that each of those fails
	delays           []time.Duration
	handler          time.Duration
	rate             int  // records a second; 0 means that all are waiting at the start
	parks            bool // the run ends while the retries still wait
	shape
}

// shape is the part of a workload that flags can vary.
type shape struct {
	scale       float64
	partitions  int
	keys        string
	valueBytes  int
	headers     int
	codec       string
	perBatch    int
	handlerTime time.Duration // negative: the workload's own
	spinsPerMs  int           // above 0, the handler computes instead of sleeping
	hanging     float64       // percent of the records
	timeout     time.Duration
	concurrency int
	limit       time.Duration
}

const (
	keyCount          = 50_000
	defaultValueBytes = 200
	noKey             = -1
)

func standardWorkloads() []workload {
	short := []time.Duration{100 * time.Millisecond, 200 * time.Millisecond, 400 * time.Millisecond}
	long := []time.Duration{time.Second, 2 * time.Second, 4 * time.Second}
	return []workload{
		{name: "healthy", warmUp: 1e6, measured: 4e6, delays: short},
		{name: "flaky", warmUp: 1e5, measured: 2e6, delays: short, failing: 10, fails: 1},
		{name: "storm", warmUp: 2e4, measured: 5e5, delays: short, failing: 100, fails: 4},
		{name: "io", warmUp: 5e3, measured: 15e4, delays: short, failing: 10, fails: 1, handler: 10 * time.Millisecond},
		{name: "steady", warmUp: 2e4, measured: 3e4, delays: long, failing: 10, fails: 2, rate: 2000},
		{name: "parked", measured: 1e6, delays: []time.Duration{time.Hour}, failing: 100, fails: 1, parks: true},
	}
}

func newWorkload(name string, s shape) (workload, error) {
	all := standardWorkloads()
	i := slices.IndexFunc(all, func(w workload) bool { return w.name == name })
	if i < 0 {
		return workload{}, fmt.Errorf("unknown workload %q; use healthy, flaky, storm, io, steady or parked", name)
	}
	w := all[i]
	w.shape = s
	// Larger values mean fewer records, so that a run writes the same number of bytes.
	scale := s.scale * min(1, defaultValueBytes/float64(s.valueBytes))
	w.warmUp, w.measured = int(float64(w.warmUp)*scale), max(1, int(float64(w.measured)*scale))
	if s.handlerTime >= 0 {
		w.handler = s.handlerTime
	}
	return w, nil
}

func (s shape) validate() error {
	var errs []error
	require := func(ok bool, problem string) {
		if !ok {
			errs = append(errs, errors.New(problem))
		}
	}
	_, knownCodec := codecs[s.codec]
	require(s.scale > 0 && s.scale <= 100, "-scale must be above 0 and at most 100")
	require(s.partitions > 0, "-partitions must be at least 1")
	require(slices.Contains([]string{"uniform", "zipf", "hot", "none"}, s.keys), "-keys must be uniform, zipf, hot or none")
	require(s.valueBytes >= probe.JobBytes && s.valueBytes <= 950_000, "-value-bytes must be from 5 to 950000")
	require(s.headers >= 0 && s.perBatch >= 0, "-headers and -records-per-batch cannot be negative")
	require(knownCodec, "-codec must be none, gzip, snappy, lz4 or zstd")
	require(s.hanging >= 0 && s.hanging <= 100, "-hanging must be from 0 to 100")
	require(s.concurrency > 0, "-concurrency must be at least 1")
	require(s.timeout >= time.Millisecond && s.limit > 0, "-timeout and -limit must be at least 1ms")
	return errors.Join(errs...)
}

func (w workload) total() int { return w.warmUp + w.measured }

// job spreads the failures by a hash of seq, so that every run has the same ones.
func (w workload) job(seq int) probe.Job {
	job := probe.Job{Seq: uint32(seq)}
	if int((job.Seq*0x9e3779b1>>8)%100) < w.failing {
		job.Fails = w.fails
	}
	if float64((job.Seq*0x85ebca6b>>8)%10_000) < w.hanging*100 {
		job.Fails, job.Hangs = max(job.Fails, 1), true
	}
	return job
}

// calls is the number that the record gets before the run ends.
func (w workload) calls(seq int) int {
	if w.parks {
		return 1
	}
	return 1 + min(int(w.job(seq).Fails), len(w.delays))
}

// sleep is the time that each call surely takes.
func (w workload) sleep() time.Duration {
	if w.spinsPerMs > 0 {
		return 0
	}
	return w.handler
}

// progress counts handler calls and dead letters.
type progress struct{ calls, dead int64 }

// progressAfter is what the first n records come to.
func (w workload) progressAfter(n int) progress {
	var p progress
	for seq := range n {
		p.calls += int64(w.calls(seq))
		if int(w.job(seq).Fails) > len(w.delays) {
			p.dead++
		}
	}
	return p
}

// drawKeys gives each record's key: below keyCount, or noKey.
func (w workload) drawKeys() []int32 {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 1, keyCount-1)
	keys := make([]int32, w.total())
	for seq := range keys {
		switch w.keys {
		case "uniform":
			keys[seq] = int32(seq % keyCount)
		case "zipf":
			keys[seq] = int32(zipf.Uint64())
		case "none":
			keys[seq] = noKey
		}
	}
	return keys
}
