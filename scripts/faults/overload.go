package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

const (
	probeEvery = 500 * time.Millisecond
	// tooSlow is the time for a commit from which heartbeats, which get two seconds, are in danger.
	tooSlow = time.Second
)

// watchOverloads notes the spells in which the suite's own commits are slow. A machine that is short of CPU ends
// sessions just as a fault does, and this tells so without taking the workers' word for it.
func (t *trial) watchOverloads(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var probes sync.WaitGroup
	for n := 0; n < brokers && !t.planted; n++ {
		probes.Go(func() { t.probe(ctx, n) })
	}
	return func() { cancel(); probes.Wait() }
}

func (t *trial) probe(ctx context.Context, n int) {
	group := fmt.Sprint("probe-", n) // consecutive names hash to different coordinators
	var offsets kadm.Offsets
	offsets.AddOffset(keyedTopic, 0, 0, -1)
	for due := time.Now().Add(probeEvery); sleep(ctx, probeEvery); due = time.Now().Add(probeEvery) {
		once, cancel := context.WithTimeout(ctx, tryWithin)
		_, _ = t.admin.Admin.CommitOffsets(once, group, offsets) // only its time counts
		cancel()
		if time.Since(due) > tooSlow {
			t.mu.Lock()
			t.overloads = append(t.overloads, audit.Fault{Kind: "overload", Begin: due, End: time.Now()})
			t.mu.Unlock()
		}
	}
}

// unexplainedOverloads counts the slow commits that no killed broker accounts for.
func (t *trial) unexplainedOverloads() int {
	n := 0
	for _, o := range t.overloads {
		if !slices.ContainsFunc(t.faults, func(f audit.Fault) bool {
			return f.Worker == 0 && f.Route == "" && !f.Harmless && o.Begin.Before(f.End) && f.Begin.Before(o.End)
		}) {
			n++
		}
	}
	return n
}
