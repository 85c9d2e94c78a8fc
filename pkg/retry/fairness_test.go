package retry_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// gauge tracks how many calls run at once.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
}

// during counts a call that lasts until the channel yields.
func during[T any](g *gauge, until <-chan T) {
	g.add(1)
	<-until
	g.add(-1)
}

func (g *gauge) highest() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.peak
}

// sendDue writes n retries that are due now.
func (r *rig) sendDue(tier, n int) {
	r.t.Helper()
	msgs := numbered(n, 1)
	for i, m := range msgs {
		msgs[i] = dueAt(m, time.Now())
	}
	r.Produce(r.tier(tier), msgs...)
}

func TestConcurrencyCoversTheWholeRoute(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, time.Millisecond, time.Millisecond)
	r.cfg.Concurrency = 5
	r.send(numbered(100, 2)...)
	var running gauge
	p := r.start(func(context.Context, *retry.Message) error {
		during(&running, time.After(2*time.Millisecond))
		return errBoom
	})
	p.awaitEvents(retry.DeadLettered, 100)
	equal(t, "most calls at once", running.highest(), 5)
}

func TestConcurrencyIs32ByDefault(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(numbered(100, 1)...)
	var running gauge
	released, release := latch(t)
	p := r.start(func(context.Context, *retry.Message) error {
		during(&running, released)
		return nil
	})
	p.await("32 calls", func() bool { return running.highest() >= 32 })
	r.awaitCommit(r.cfg.Route.Main(), 0, 0)
	release()
	p.awaitEvents(retry.Succeeded, 100)
	equal(t, "most calls at once", running.highest(), 32)
}

func TestRetriesTakeHalfTheSlotsWhileTheMainTopicHasWork(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Concurrency = 8
	var retries gauge
	mainDone, finishMain := latch(t)
	p := r.start(func(_ context.Context, m *retry.Message) error {
		if m.Attempt() > 1 {
			during(&retries, t.Context().Done())
		} else if string(m.Value) == "slow" {
			<-mainDone
		}
		return nil
	})
	r.send(msg("", "slow"))
	p.ready().awaitCalls(1)
	r.sendDue(0, 50)
	p.await("four retries", func() bool { return retries.highest() >= 4 })

	r.send(numbered(200, 1)...)
	p.awaitEvents(retry.Succeeded, 200)
	equal(t, "retries at once", retries.highest(), 4)

	finishMain()
	p.await("retries to take every slot", func() bool { return retries.highest() == 8 })
}

func TestAtConcurrencyOneRetriesAndTheMainTopicTakeTurns(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Concurrency = 1
	const n = 100
	r.provision()
	r.send(numbered(n, 1)...)
	r.sendDue(0, n)
	var seen [2]bool
	p := r.start(func(_ context.Context, m *retry.Message) error {
		if seen[m.Attempt()-1] = true; !seen[0] || !seen[1] { // the other topic is still on its way
			time.Sleep(100 * time.Millisecond)
		}
		time.Sleep(time.Millisecond)
		return nil
	})

	left := [2]int{n, n}
	calls := p.awaitCalls(2 * n)
	for i, c := range calls {
		own, other := c.Attempt()-1, 2-c.Attempt()
		if bothHaveWork := left[other] < n && left[other] > 0; bothHaveWork && calls[i-1].Attempt() == c.Attempt() {
			t.Fatalf("calls %d and %d are both from %s", i-1, i, c.Position().Topic)
		}
		left[own]--
	}
}

func TestABusyMainTopicDoesNotStarveRetries(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4)
	r.cfg.Concurrency = 4
	r.send(numbered(20_000, 4)...)
	retried, note := latch(t)
	p := r.startBare(func(_ context.Context, m *retry.Message) error {
		if m.Attempt() > 1 {
			note()
		}
		time.Sleep(20 * time.Millisecond) // the backlog outlasts the test's patience
		return nil
	})
	p.ready().awaitCount(retry.Succeeded, 1)
	r.sendDue(0, 1)
	receive(t, "the retry", retried)
}
