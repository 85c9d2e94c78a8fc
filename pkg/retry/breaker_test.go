package retry_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

const (
	streamRate       = 2000 // records a second
	streamPartitions = 4
)

// stream sends streamRate records a second for d, over 1,000 keys, with values that count on from sent. It returns the
// new count.
func (r *rig) stream(sent int, d time.Duration) int {
	r.t.Helper()
	began, first := time.Now(), sent
	for elapsed := time.Duration(0); elapsed < d; time.Sleep(20 * time.Millisecond) {
		elapsed = min(time.Since(began), d)
		var msgs []kafka.Message
		for ; sent < first+int(elapsed.Seconds()*streamRate); sent++ {
			msgs = append(msgs, msgOn(sent%streamPartitions, fmt.Sprint("key-", sent%1000), strconv.Itoa(sent)))
		}
		r.send(msgs...)
	}
	return sent
}

func TestAnOutageTenTimesTheScheduleLeavesNoDeadLetter(t *testing.T) {
	t.Parallel()
	const timeout, schedule = soon, 3*soon + soon + 2*soon // three calls that time out, and two delays
	for name, c := range map[string]struct {
		failure retry.Handler
		breaker bool
		order   retry.Order
	}{
		"down":                     {sayDown, false, retry.ByKey},
		"instant failures":         {fail, true, retry.ByKey},
		"timeouts":                 {timeOut, true, retry.ByKey},
		"instant failures, strict": {fail, true, retry.Strict},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, streamPartitions, soon, 2*soon)
			r.cfg.Breaker, r.cfg.Order, r.cfg.Timeout = c.breaker, c.order, timeout
			d := &dependency{failure: c.failure}
			p := r.startBare(d.call)
			sent := r.stream(0, 200*time.Millisecond)
			p.awaitCount(retry.Succeeded, 1)

			d.down.Store(true)
			sent = r.stream(sent, 10*schedule)
			p.awaitProblem(retry.ProblemDependency)
			d.down.Store(false)
			sent = r.stream(sent, 200*time.Millisecond)

			p.await("every record", func() bool { return p.count(retry.Succeeded)+p.count(retry.DeadLettered) >= sent })
			p.awaitHealth()
			t.Logf("%d records, %d attempts spent, %d calls held back", sent, p.count(retry.Retried), p.count(retry.Interrupted))
			equal(t, "successes", p.count(retry.Succeeded), sent)
			equal(t, "dead letters", len(r.Await(r.dlt(), 0)), 0)
			atMost(t, "failed calls", p.count(retry.Retried)+p.count(retry.Interrupted), 200)
		})
	}
}

func TestSteadyPoisonNeverOpensTheBreaker(t *testing.T) {
	t.Parallel()
	poison := func(i int) bool { return rand.New(rand.NewPCG(uint64(i), 1)).IntN(10) == 0 }
	for name, c := range map[string]struct {
		failure retry.Handler
		work    time.Duration
		order   retry.Order
	}{
		"quick poison among slow successes": {fail, time.Millisecond, retry.ByKey},
		"poison that times out":             {timeOut, 0, retry.ByKey},
		"strict":                            {fail, 0, retry.Strict},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, streamPartitions, soon, 2*soon)
			r.cfg.Breaker, r.cfg.Order, r.cfg.Timeout = true, c.order, 20*time.Millisecond
			p := r.startBare(func(ctx context.Context, m *retry.Message) error {
				if i, _ := strconv.Atoi(string(m.Value)); poison(i) { // stream wrote it
					return c.failure(ctx, m)
				}
				time.Sleep(c.work)
				return nil
			}).ready()
			sent, bad := r.stream(0, 2*time.Second), 0
			for i := range sent {
				if poison(i) {
					bad++
				}
			}
			p.await("every record", func() bool { return p.count(retry.Succeeded)+p.count(retry.DeadLettered) == sent })
			equal(t, "calls held back", p.count(retry.Interrupted), 0)
			equal(t, "dead letters", p.count(retry.DeadLettered), bad)
		})
	}
}

func TestWhatNeverOpensTheBreaker(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keys    int
		err     error
		arrange func(*retry.Config)
	}{
		"permanent errors": {100, retry.Permanent(errBoom), func(*retry.Config) {}},
		"the deny list":    {100, errBoom, func(cfg *retry.Config) { cfg.NoRetryOn = retry.Is(errBoom) }},
		"fifteen keys":     {15, errBoom, func(*retry.Config) {}},
		"switched off":     {100, errBoom, func(cfg *retry.Config) { cfg.Breaker = false }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1)
			r.cfg.Breaker = true
			c.arrange(&r.cfg)
			r.fillKeys(1, c.keys, 100, 8)
			p := r.startBare(func(context.Context, *retry.Message) error { return c.err })
			p.awaitCount(retry.DeadLettered, 100)
			equal(t, "calls held back", p.count(retry.Interrupted), 0)
		})
	}
}

func TestPoisonCannotKeepTheBreakerOpen(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Breaker, r.cfg.Concurrency = true, 1
	r.send(numbered(18, 1)...)
	p := r.start(func(_ context.Context, m *retry.Message) error {
		if strings.HasPrefix(string(m.Key), "key-") {
			return errBoom
		}
		return nil
	})
	p.awaitFlow(retry.Holding)
	r.send(lettered("a1")...)
	p.awaitEvents(retry.Succeeded, 1)
	p.awaitEvents(retry.DeadLettered, 18)
	p.awaitHealth()
}
