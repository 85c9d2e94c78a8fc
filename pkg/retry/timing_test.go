package retry_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

const day = 24 * time.Hour

func notBefore(t *testing.T, what string, got, earliest time.Time) {
	t.Helper()
	if early := earliest.Round(0).Sub(got.Round(0)); early > 0 { // by the wall clock, as due times are
		t.Errorf("%s is %v early", what, early)
	}
}

func TestNoRetryIsEarly(t *testing.T) {
	t.Parallel()
	for _, jitter := range []float64{0, 1} {
		t.Run(fmt.Sprint("jitter ", jitter), func(t *testing.T) {
			t.Parallel()
			delays := []time.Duration{100 * time.Millisecond, 300 * time.Millisecond}
			r := newRig(t, 3, delays...)
			r.cfg.Route.Jitter, r.cfg.Route.Attempts = jitter, 4
			p := r.start(func(_ context.Context, m *retry.Message) error {
				time.Sleep(time.Duration(m.Origin().Offset%20) * time.Millisecond) // the wait counts from the failure
				return errBoom
			})
			r.send(numbered(150, 3)...)
			p.awaitEvents(retry.DeadLettered, 150)

			failed := map[string]time.Time{}
			for _, c := range p.calls() {
				if n := c.Attempt(); n > 1 {
					notBefore(t, fmt.Sprint("attempt ", n, " of ", c.ID()), c.began, failed[c.ID()].Add(delays[min(n-2, 1)]))
				}
				failed[c.ID()] = c.ended
			}
			equal(t, "calls", len(p.calls()), 4*150)
			distinct := map[time.Duration]bool{}
			for _, e := range p.events(retry.Retried) {
				delay := delays[min(e.Attempt-1, 1)]
				if distinct[e.Delay] = true; e.Delay < delay || float64(e.Delay) > float64(delay)*(1+jitter) {
					t.Errorf("a wait of %v in the tier of %v", e.Delay, delay)
				}
			}
			equal(t, "waits are spread", len(distinct) > len(delays), jitter > 0)
		})
	}
}

func TestAfterOnlyLengthensTheWaitAndSpendsAnAttempt(t *testing.T) {
	t.Parallel()
	const delay = 200 * time.Millisecond
	r := newRig(t, 1, delay)
	asked := map[string]time.Duration{"shorter": time.Millisecond, "negative": -time.Hour, "longer": 3 * delay}
	for name := range asked {
		r.send(msg(name, name))
	}
	p := r.start(func(_ context.Context, m *retry.Message) error { return retry.After(asked[string(m.Key)], errBoom) })

	for _, e := range p.awaitEvents(retry.DeadLettered, 3) {
		equal(t, "reason", e.Reason, retry.ReasonExhausted)
	}
	failed := map[string]time.Time{}
	for _, c := range p.calls() {
		name := string(c.Key)
		if c.Attempt() == 2 {
			notBefore(t, name, c.began, failed[name].Add(max(delay, asked[name])))
		}
		failed[name] = c.ended
	}
	equal(t, "calls", len(p.calls()), 6)
}

func TestAfterBeyondThirtyDaysDeadLetters(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.send(msg("at", "30 days"), msg("beyond", "more"))
	p := r.start(func(_ context.Context, m *retry.Message) error {
		return retry.After(map[string]time.Duration{"at": 30 * day, "beyond": 30*day + time.Second}[string(m.Key)], errBoom)
	})

	dead := r.Await(r.dlt(), 1)[0]
	equal(t, "dead letter", string(dead.Key), "beyond")
	equal(t, "reason", string(header(dead, "reprise_reason")), "delay-too-long")
	notBefore(t, "the other", dueOf(r.Await(r.tier(0), 1)[0]), p.calls()[0].began.Add(30*day))
}

func TestARecordWithNoReadableDueTimeWaitsFromItsTimestamp(t *testing.T) {
	t.Parallel()
	const delay = 700 * time.Millisecond
	r := newRig(t, 4, delay)
	p := r.start(succeed).ready()
	r.Produce(r.tier(0),
		msgOn(0, "", "no header"),
		withHeader(msgOn(1, "", "decimal text"), dueHeader, []byte("1700000000000")),
		withHeader(msgOn(2, "", "empty"), dueHeader, []byte{}),
		dueAt(msgOn(3, "", "too far ahead"), time.Now().Add(31*day)),
	)
	for _, c := range p.awaitCalls(4) {
		notBefore(t, string(c.Value), c.began, c.Position().Time.Add(delay))
	}
}

func TestAnOldRecordWithNoDueTimeIsDueAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.provision()
	r.Produce(r.tier(0), kafka.Message{Value: []byte("old"), Time: time.Now().Add(-never)})
	equalLists(t, "calls", values(r.start(succeed).awaitCalls(1)), "old")
}

func TestAWaitingPartitionHoldsNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, never, soon)
	r.cfg.Concurrency = 1
	p := r.start(failFirst("waits")).ready()
	r.send(msg("k", "waits"))
	p.awaitEvents(retry.Retried, 1)

	r.send(msg("k", "behind it in the main topic"))
	r.Produce(r.tier(0), dueAt(msgOn(1, "k", "next partition"), time.Now()))
	r.Produce(r.tier(1), dueAt(msg("k", "next tier"), time.Now()))
	p.awaitEvents(retry.Succeeded, 3)
	equal(t, "calls", len(p.calls()), 4)
	r.awaitCommit(r.cfg.Route.Tiers()[0], 0, 0)
}

func TestAWaitingPartitionLeavesTheFetchSet(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 2, never)
	r.provision()
	r.Produce(r.tier(0), dueAt(msg("k", "shows that it was read"), time.Now()), dueAt(msg("k", "waits"), time.Now().Add(never/2)))
	p := r.start(succeed)
	p.ready().awaitEvents(retry.Succeeded, 1)
	pass := func(n int) { // each record takes a fetch that could have named the waiting partition too
		for range n {
			calls := len(p.calls())
			r.Produce(r.tier(0), dueAt(msgOn(1, "k", "due"), time.Now()))
			p.awaitCalls(calls + 1)
		}
	}
	pass(3)
	var fetches [2]atomic.Int32 // by partition
	fake.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		for _, topic := range req.(*kmsg.FetchRequest).Topics {
			for _, asked := range topic.Partitions {
				if topic.Topic == r.tier(0) {
					fetches[asked.Partition].Add(1)
				}
			}
		}
		return nil, nil, false
	})
	pass(5)
	equal(t, "fetches of the waiting partition", fetches[0].Load(), 0)
	equal(t, "the other was fetched", fetches[1].Load() > 0, true)
}

func TestARecordDueLaterMovesToTheLongestTierThatFits(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, soon, 10*time.Minute, 30*time.Minute, 2*time.Hour)
	r.send(msg("k", "in an hour"), msg("k", "soon"))
	p := r.start(func(ctx context.Context, m *retry.Message) error {
		if string(m.Value) == "in an hour" {
			return retry.After(time.Hour, errBoom)
		}
		return failFirst()(ctx, m)
	})

	moved, before := r.Await(r.tier(2), 1)[0], r.Await(r.tier(0), 2)[0]
	equal(t, "due time", dueOf(moved), dueOf(before))
	equal(t, "headers", fmt.Sprint(moved.Headers), fmt.Sprint(before.Headers))
	r.awaitCommit(r.cfg.Route.Tiers()[0], 0, 2)
	equalLists(t, "calls", values(p.calls()), "in an hour", "soon", "soon")
}

func TestARecordThatFitsNoTierMovesToTheShortest(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2*never, never)
	r.provision()
	due, stale := time.Now().Add(time.Minute).Truncate(time.Millisecond), msg("k", "v")
	stale.Time = time.Now().Add(-3 * never)
	r.Produce(r.tier(0), dueAt(stale, due))
	p := r.start(succeed)

	equal(t, "due time", dueOf(r.Await(r.tier(1), 1)[0]), due)
	r.awaitCommit(r.cfg.Route.Tiers()[0], 0, 1)
	equal(t, "calls", len(p.calls()), 0)
}

func TestARecordThatMovedIsCalledOnceAndNotEarly(t *testing.T) {
	t.Parallel()
	const wait = 2500 * time.Millisecond
	r := newRig(t, 1)
	r.send(msg("k", "v"))
	p := r.start(func(ctx context.Context, m *retry.Message) error { return retry.After(wait, failFirst()(ctx, m)) })

	p.awaitEvents(retry.Succeeded, 1)
	calls := p.calls()
	equal(t, "calls", len(calls), 2)
	equal(t, "attempt", calls[1].Attempt(), 2)
	notBefore(t, "the retry", calls[1].began, calls[0].ended.Add(wait))
}

func TestATimestampInTheFutureDoesNotHoldAPartition(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, soon, 10*time.Minute)
	r.provision()
	ahead := msg("k", "from a fast clock")
	ahead.Time = time.Now().Add(30 * time.Minute)
	r.Produce(r.tier(0), ahead, msg("k", "behind it"))
	p := r.start(succeed)

	r.awaitCommit(r.cfg.Route.Tiers()[0], 0, 2)
	equalLists(t, "calls", values(p.calls()), "behind it")
	equal(t, "due time", dueOf(r.Await(r.tier(1), 1)[0]).UnixMilli(), ahead.Time.Add(soon).UnixMilli())
}
