package retry_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestEventsTellEachDurableOutcomeOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.InPlace = []time.Duration{time.Millisecond}
	r.send(msg("a", "good"), msg("b", "bad"))
	p := r.start(failOn("bad"))
	p.awaitEvents(retry.DeadLettered, 1)
	p.stop()

	for outcome, want := range map[retry.Outcome]retry.Event{
		retry.Succeeded:    {Attempt: 1},
		retry.Retried:      {Attempt: 1, Err: errBoom, To: r.tier(0), Delay: soon},
		retry.DeadLettered: {Attempt: 2, Err: errBoom, To: r.dlt(), Reason: retry.ReasonExhausted},
	} {
		events := p.events(outcome)
		if len(events) != 1 {
			t.Fatalf("%d %s events, want 1", len(events), outcome)
		}
		want.Outcome, want.Message = outcome, events[0].Message
		equal(t, "event", events[0], want)
		equal(t, "its message failed", string(want.Message.Value) == "bad", want.Err != nil)
	}
	equal(t, "events of blocking retries", len(p.events(retry.RetriedInPlace)), 0)
}

func TestASuccessIsAnnouncedOnlyOnceItIsCommitted(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	p := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, 0)
	fault := refuse(fake, kmsg.OffsetCommit, "", kerr.GroupAuthorizationFailed)
	r.send(msg("k", "v"))
	p.awaitCount(retry.Succeeded, 1)
	before := p.Stats().CommitErrors
	p.await("commits to fail", func() bool { return p.Stats().CommitErrors >= before+2 })
	equal(t, "events", len(p.events(retry.Succeeded)), 0)

	fault.Remove()
	p.awaitEvents(retry.Succeeded, 1)
	equal(t, "committed", r.committed(r.cfg.Route.Main(), 0), 1)
}

func TestAForwardIsAnnouncedOnlyOnceItIsAcknowledged(t *testing.T) {
	t.Parallel()
	for outcome, err := range map[retry.Outcome]error{
		retry.Retried: errBoom, retry.Postponed: retry.Postpone(never, errBoom), retry.DeadLettered: retry.Permanent(errBoom),
	} {
		t.Run(string(outcome), func(t *testing.T) {
			t.Parallel()
			r, fake := newFakeRig(t, 1, 1, never)
			r.send(msg("k", "v"))
			fault := refuse(fake, kmsg.Produce, "", kerr.NotEnoughReplicas)
			p := r.start(returning(map[string]error{"v": err}))
			p.await("forwards to fail", func() bool { return p.Stats().ForwardErrors >= 2 })
			equal(t, "events", len(p.events(outcome)), 0)

			fault.Remove()
			equalLists(t, "stored", r.valuesIn(p.awaitEvents(outcome, 1)[0].To), "v")
			p.stop()
			equal(t, "events", len(p.events(outcome)), 1)
		})
	}
}

func TestEveryEventIsOutWhenRunReturns(t *testing.T) {
	t.Parallel()
	const n = 500
	r := newRig(t, 2, never)
	var heard atomic.Int32
	r.cfg.OnEvent = func(retry.Event) { heard.Add(1) }
	r.send(numbered(n, 2)...)
	p := r.start(failOn("7", "499"))
	p.awaitCalls(n)
	p.stop()
	equal(t, "events", heard.Load(), n)
}

func TestOnEventMayPanicOrCallTheConsumer(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	var consumer atomic.Pointer[retry.Consumer]
	r.cfg.OnEvent = func(retry.Event) { panic(consumer.Load().Stats().Topic) }
	p := r.start(failFirst())
	consumer.Store(p.Consumer)
	r.send(numbered(3, 1)...)

	p.awaitEvents(retry.Succeeded, 3)
	equal(t, "logged", p.awaitLog("OnEvent panicked")["error"], any("panic: "+r.topic))
	p.stop()
	equal(t, "calls", len(p.calls()), 6)
}
