package retry_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

var errRefused = errors.New("connection refused")

// dependency is what a handler calls. While it is down, a call ends as failure says.
type dependency struct {
	down    atomic.Bool
	failure retry.Handler
}

func downWith(failure retry.Handler) *dependency {
	d := &dependency{failure: failure}
	d.down.Store(true)
	return d
}

func (d *dependency) call(ctx context.Context, m *retry.Message) error {
	if d.down.Load() {
		return d.failure(ctx, m)
	}
	return nil
}

func sayDown(context.Context, *retry.Message) error {
	return fmt.Errorf("charging: %w", retry.Down(errRefused))
}

func timeOut(ctx context.Context, _ *retry.Message) error {
	<-ctx.Done()
	return ctx.Err()
}

func (p *process) awaitFlow(flow retry.Flow) {
	p.t.Helper()
	p.await(fmt.Sprint("the route to be ", flow), func() bool { return p.Stats().Flow == flow })
}

func TestDownHoldsTheRouteAndSpendsNoAttempts(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.cfg.Concurrency, r.cfg.Route.Attempts = 1, 1
	r.send(numbered(200, 2)...)
	d := downWith(sayDown)
	p := r.start(d.call)
	contains(t, p.awaitProblem(retry.ProblemDependency).Cause, "connection refused")
	equal(t, "the log's level", p.awaitLog("a dependency is down")["level"], "error")
	probes := p.awaitCalls(8)[:8]
	equal(t, "flow", p.Stats().Flow, retry.Holding)
	notBefore(t, "the seventh probe", probes[7].began, probes[0].began.Add(600*time.Millisecond))
	equal(t, "probes use different records", len(slices.Compact(slices.Sorted(slices.Values(values(probes))))) >= 4, true)

	d.down.Store(false)
	p.awaitEvents(retry.Succeeded, 200)
	p.awaitLog("is moving again")
	p.awaitHealth()
	equal(t, "flow afterwards", p.Stats().Flow, retry.Flowing)
	equal(t, "dead letters", len(r.Await(r.dlt(), 0)), 0)
}

func TestDownHoldsRetriesToo(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Concurrency = 1
	r.provision()
	r.Produce(r.tier(0), numbered(50, 1)...) // each on its last attempt
	d := downWith(sayDown)
	p := r.start(d.call)
	p.awaitProblem(retry.ProblemDependency)
	d.down.Store(false)
	p.awaitEvents(retry.Succeeded, 50)
}

func TestARecordThatAloneIsDownHasAnOrdinaryFailure(t *testing.T) {
	t.Parallel()
	for _, order := range []retry.Order{retry.ByKey, retry.Strict} {
		t.Run(order.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1)
			r.cfg.Order = order
			r.send(lettered("a1", "a2")...)
			p := r.start(func(ctx context.Context, m *retry.Message) error {
				if string(m.Value) == "a1" {
					return sayDown(ctx, m)
				}
				return nil
			})
			p.awaitFlow(retry.Holding)
			r.send(lettered("b1")...)
			equal(t, "reason", p.awaitEvents(retry.DeadLettered, 1)[0].Reason, retry.ReasonExhausted)
			p.awaitEvents(retry.Succeeded, 2)
			equal(t, "flow", p.Stats().Flow, retry.Flowing)
		})
	}
}

func TestTrafficRampsUpAfterAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Concurrency = 8
	r.send(numbered(100, 1)...)
	d, permits := downWith(sayDown), make(chan struct{}, 100)
	var recovered atomic.Bool
	p := r.start(func(ctx context.Context, m *retry.Message) error {
		if err := d.call(ctx, m); err != nil {
			return err
		}
		if recovered.Swap(true) {
			<-permits
		}
		return nil
	})
	defer close(permits)
	p.awaitProblem(retry.ProblemDependency)
	p.awaitCalls(len(p.calls()) + 2) // there is no ramp if the first probe gets through
	d.down.Store(false)
	for want := 2; want < 8; want++ {
		p.awaitRunning(want)
		stats := p.Stats()
		equal(t, "calls at once", stats.Running, want)
		equal(t, "flow", stats.Flow, retry.Recovering)
		permits <- struct{}{}
	}
	p.awaitRunning(8)
	p.awaitFlow(retry.Flowing)
}

func TestProbesThatHangDoNotDelayTheRecovery(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Timeout, r.cfg.Route.Attempts = never, 1
	r.send(numbered(100, 1)...)
	var hanging atomic.Bool
	ended, end := latch(t)
	d := downWith(func(ctx context.Context, m *retry.Message) error {
		if hanging.Load() {
			<-ended
		}
		return sayDown(ctx, m)
	})
	p := r.start(d.call)
	p.awaitProblem(retry.ProblemDependency)
	hanging.Store(true)
	p.awaitRunning(3)
	d.down.Store(false)
	p.awaitCount(retry.Succeeded, 90)
	end()
	p.awaitCount(retry.Succeeded, 100)
}

func TestStoppingDuringAnOutageSpendsNoAttempts(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(numbered(50, 1)...)
	p := r.start(sayDown)
	p.awaitProblem(retry.ProblemDependency)
	p.stop()
	for _, e := range r.start(succeed).awaitEvents(retry.Succeeded, 50) {
		equal(t, "attempt", e.Attempt, 1)
	}
}

func TestAProgramPausesAndResumesItsRoute(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(lettered("a1")...)
	opened, open := latch(t)
	p := r.start(func(ctx context.Context, m *retry.Message) error {
		<-opened
		return failing(map[string]int{"a1": 1})(ctx, m)
	})
	p.awaitCalls(1)
	p.Pause()
	p.awaitLog("is paused")
	open()
	p.awaitEvents(retry.Retried, 1) // the running call went on
	r.send(lettered("b1")...)
	time.Sleep(4 * soon) // room for a wrong call
	equal(t, "calls while paused", len(p.calls()), 1)
	equal(t, "flow", p.Stats().Flow, retry.Paused)
	equal(t, "partitions owned", p.owned(), 1)

	p.Resume()
	p.awaitEvents(retry.Succeeded, 2)
}
