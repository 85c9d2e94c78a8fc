package retry_test

import (
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// checkRate fails the test if, at any of the times, more records had been passed on than the rate and a burst allow.
func checkRate(t *testing.T, since time.Time, times []time.Time, rate float64, burst int) {
	t.Helper()
	for i, at := range times {
		if elapsed := at.Sub(since); float64(i+1-burst) > rate*elapsed.Seconds() {
			t.Fatalf("%d records in %v, at a limit of %v a second", i+1, elapsed, rate)
		}
	}
}

func TestTheRateLimitCoversEveryPartitionAndRetry(t *testing.T) {
	t.Parallel()
	const n = 30
	r := newRig(t, 3, time.Millisecond)
	r.cfg.RateLimit, r.cfg.Route.InPlace = 100, []time.Duration{time.Millisecond}
	p := r.start(failFirst()).ready()
	since := time.Now()
	r.send(numbered(n, 3)...)

	p.awaitEvents(retry.Succeeded, n)
	var times []time.Time
	for _, c := range p.calls() {
		times = append(times, c.began)
	}
	equal(t, "calls", len(times), 3*n)
	checkRate(t, since, times, r.cfg.RateLimit, 1)
}

func TestTheRateLimitCountsTheRecordsOfABatch(t *testing.T) {
	t.Parallel()
	const n = 60
	r := newRig(t, 1)
	r.cfg.RateLimit, r.cfg.Batch.Size = 40, 20
	p, batches := r.startBatches(eachOf(succeed))
	p.ready()
	since := time.Now()
	r.send(numbered(n, 1)...)

	var times []time.Time
	for len(times) < n {
		for range receive(t, "a batch", batches) {
			times = append(times, time.Now())
		}
	}
	checkRate(t, since, times, r.cfg.RateLimit, r.cfg.Batch.Size)
}

func TestABatchHoldsAtMostASecondOfTheRateLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.RateLimit = 3
	r.send(numbered(10, 1)...)
	_, batches := r.startBatches(eachOf(succeed))
	equal(t, "batch", nextBatch(t, batches), "0 1 2")
}

func TestWaitingForTheRateLimitHoldsNoSlotAndDelaysNoShutdown(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.RateLimit, r.cfg.Drain = 1/never.Seconds(), never
	r.send(numbered(3, 1)...)
	p := r.start(succeed)

	p.awaitEvents(retry.Succeeded, 1)
	equal(t, "running calls", p.Stats().Running, 0)
	p.stop()
	equalLists(t, "calls", values(p.calls()), "0")
	equal(t, "committed", r.committed(r.cfg.Route.Main(), 0), 1)
}
