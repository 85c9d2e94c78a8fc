//go:build linux

package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// wideCase is a standard workload with one thing changed.
type wideCase struct {
	name   string
	base   string  // "" means flaky
	scale  float64 // keeps it to a few seconds, and under 1 GB of disk
	mode   string  // of the reprise contender
	change func(*shape)
}

func wideCases() []wideCase {
	codec := func(name string) wideCase {
		return wideCase{name: name, scale: 1, change: func(s *shape) { s.codec = name }}
	}
	calls := func(d time.Duration, cpuBound bool) func(*shape) {
		return func(s *shape) { s.handlerTime, s.cpuBound = d, cpuBound }
	}
	sameProbe := func(s *shape) { s.probeRoom = 10 } // as large as in the 10x case, so that only reprise's memory can differ
	return []wideCase{
		{name: "baseline", scale: 1},
		{name: "values-10kb", scale: 1.8, change: func(s *shape) { s.valueBytes = 10_000 }},
		{name: "values-900kb", scale: 1.8, change: func(s *shape) { s.valueBytes = 900_000 }},
		{name: "one-per-batch", scale: 0.03, change: func(s *shape) { s.perBatch = 1 }},
		codec("gzip"), codec("snappy"), codec("lz4"), codec("zstd"),
		{name: "headers-20", scale: 0.4, change: func(s *shape) { s.headers = 20 }},
		{name: "no-keys", scale: 1, change: func(s *shape) { s.keys = "none" }},
		{name: "hot-key", scale: 1, change: func(s *shape) { s.keys = "hot" }},
		{name: "zipf-keys", scale: 1, change: func(s *shape) { s.keys = "zipf" }},
		{name: "partitions-1", scale: 1, change: func(s *shape) { s.partitions = 1 }},
		{name: "partitions-500", scale: 1, change: func(s *shape) { s.partitions = 500 }},
		{name: "sleep-50us", scale: 0.5, change: calls(50*time.Microsecond, false)},
		{name: "sleep-1ms", scale: 0.3, change: calls(time.Millisecond, false)},
		{name: "cpu-50us", scale: 0.06, change: calls(50*time.Microsecond, true)},
		{name: "cpu-1ms", scale: 0.003, change: calls(time.Millisecond, true)},
		{name: "hanging", scale: 0.06, change: func(s *shape) { s.hanging = 1 }},
		{name: "json", scale: 1, mode: "json"},
		{name: "batch", scale: 1, mode: "batch"},
		{name: "strict", scale: 0.5, mode: "strict"},
		{name: "idempotent", scale: 0.5, mode: "idempotent"},
		{name: "http", scale: 0.05, mode: "http"},
		{name: "metrics", scale: 1, mode: "metrics"},
		{name: "tracing", scale: 0.4, mode: "tracing"},
		{name: "flaky-1x", scale: 0.14, change: sameProbe},
		{name: "flaky-10x", scale: 1.4},
		{name: "parked-1x", base: "parked", scale: 0.1, change: sameProbe},
		{name: "parked-10x", base: "parked", scale: 1},
		{name: "latency", scale: 0.4, change: func(s *shape) { s.network = network{3, 5 * time.Millisecond} }},
	}
}

func wideNames() (names []string) {
	for _, c := range wideCases() {
		names = append(names, c.name)
	}
	return names
}

// newWideMatch applies the named case to s.
func newWideMatch(name string, s shape) (match, error) {
	i := slices.Index(wideNames(), name)
	if i < 0 {
		return match{}, fmt.Errorf("unknown case %q; use %s", name, strings.Join(wideNames(), ", "))
	}
	c := wideCases()[i]
	s.scale *= c.scale
	if c.change != nil {
		c.change(&s)
	}
	w, err := newWorkload(cmp.Or(c.base, "flaky"), s)
	if err != nil {
		return match{}, err
	}
	w.name = name
	if c.mode != "" {
		return newMatch(w, []string{"reprise:" + c.mode})
	}
	return newMatch(w, []string{"reprise", "ceiling"})
}
