//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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
	calledAtOnce     int  // the default of concurrency; 0 means 256
	spring           allowance
	shape
}

// allowance shortens a workload that Spring would take minutes over. Its rate is still that of the records it handled.
type allowance struct {
	scale float64       // 0 means 1
	limit time.Duration // 0 means defaultLimit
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
	cpuBound    bool          // the handler computes instead of sleeping
	hanging     float64       // percent of the records
	timeout     time.Duration
	concurrency int           // 0: the workload's own
	limit       time.Duration // 0: the workload's own
	probeRoom   int           // above 1, the probe has room for that many times the records
	network
}

const (
	keyCount          = 50_000
	defaultValueBytes = 200
	defaultLimit      = 20 * time.Second
	noKey             = -1
)

func standardWorkloads() []workload {
	short := []time.Duration{100 * time.Millisecond, 200 * time.Millisecond, 400 * time.Millisecond}
	long := []time.Duration{time.Second, 2 * time.Second, 4 * time.Second}
	return []workload{
		{name: "healthy", warmUp: 1e6, measured: 4e6, delays: short},
		{name: "flaky", warmUp: 1e5, measured: 2e6, delays: short, failing: 10, fails: 1},
		{name: "storm", warmUp: 2e4, measured: 5e5, delays: short, failing: 100, fails: 4, spring: allowance{0.2, 30 * time.Second}},
		{name: "io", warmUp: 5e3, measured: 15e4, delays: short, failing: 10, fails: 1, handler: 10 * time.Millisecond},
		{
			name: "io-4096", warmUp: 8 * 5e3, measured: 8 * 15e4, delays: short, failing: 10, fails: 1, handler: 10 * time.Millisecond,
			calledAtOnce: 4096, spring: allowance{scale: 1.0 / 8},
		},
		{name: "steady", warmUp: 2e4, measured: 3e4, delays: long, failing: 10, fails: 2, rate: 2000},
		{name: "parked", measured: 1e6, delays: []time.Duration{time.Hour}, failing: 100, fails: 1, parks: true, spring: allowance{0.3, 100 * time.Second}},
	}
}

func workloadNames() (names []string) {
	for _, w := range standardWorkloads() {
		names = append(names, w.name)
	}
	return names
}

func newWorkload(name string, s shape) (workload, error) {
	i := slices.Index(workloadNames(), name)
	if i < 0 {
		return workload{}, fmt.Errorf("unknown workload %q; use %s", name, strings.Join(workloadNames(), ", "))
	}
	w := standardWorkloads()[i]
	w.shape = s
	w.concurrency = cmp.Or(s.concurrency, w.calledAtOnce, 256)
	if s.handlerTime >= 0 {
		w.handler = s.handlerTime
	}
	// Larger values mean fewer records, so that a run writes the same number of bytes.
	return w.scaled(s.scale * min(1, defaultValueBytes/float64(s.valueBytes))), nil
}

// scaled leaves at least one record to warm up with, since the start is timed on it.
func (w workload) scaled(by float64) workload {
	w.warmUp, w.measured = max(1, int(float64(w.warmUp)*by)), max(1, int(float64(w.measured)*by))
	return w
}

func (w workload) forSpring() workload {
	w.limit = cmp.Or(w.limit, w.spring.limit)
	return w.scaled(cmp.Or(w.spring.scale, 1))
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
	require(s.concurrency >= 0 && s.limit >= 0 && s.nodes >= 0, "-concurrency, -limit and -nodes cannot be negative")
	require(s.timeout >= time.Millisecond, "-timeout must be at least 1ms")
	require(s.latency >= 0 && s.latency%time.Millisecond == 0, "-latency must be whole milliseconds, such as 5ms")
	return errors.Join(errs...)
}

func (w workload) total() int { return w.warmUp + w.measured }

func (w workload) probeRecords() int { return w.total() * max(1, w.probeRoom) }

// instant reports whether no call takes any time.
func (w workload) instant() bool { return w.handler == 0 && w.hanging == 0 }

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
	if w.cpuBound {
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
