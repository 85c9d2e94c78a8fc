package retry_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// beginStop starts a shutdown and returns once the consumer has heard of it.
func (p *process) beginStop() {
	p.t.Helper()
	p.ready().cancel()
	p.await("the shutdown to begin", func() bool { return !p.Stats().Ready })
}

func TestShutdownFinishesRunningCallsAndStartsNoOthers(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.cfg.Concurrency = 2
	r.send(msg("a", "succeeds"), msg("b", "fails"), msg("a", "waits for its key"), msg("c", "waits for a slot"))
	released, release := latch(t)
	p := r.start(func(ctx context.Context, m *retry.Message) error {
		<-released
		select {
		case <-ctx.Done():
			t.Error("the context ended within the drain time")
		default:
		}
		return failFirst("fails")(ctx, m)
	})
	p.awaitCalls(2)
	p.beginStop()
	release()
	p.stop()

	equal(t, "calls", len(p.calls()), 2)
	equal(t, "forwards", len(r.Await(r.tier(0), 0)), 1)
	equal(t, "commit", r.committed(r.cfg.Route.Main(), 0), 2)
	equal(t, "events", len(p.events(retry.Succeeded))+len(p.events(retry.Retried)), 2)
	equal(t, "members of the main group", len(r.members(r.cfg.Route.Group)), 0)
	equal(t, "members of the tier's", len(r.members(r.cfg.Route.Tiers()[0].Group)), 0)
}

func TestShutdownInAStreakOfQuickCallsRepeatsNothing(t *testing.T) {
	t.Parallel()
	const n = 20_000
	r := newRig(t, 1)
	r.cfg.Order = retry.ByPartition
	r.send(numbered(n, 1)...)
	var next int64
	for next < n {
		enough, stop := latch(t)
		from := next
		p := r.startBare(func(_ context.Context, m *retry.Message) error {
			equal(t, "offset", m.Position().Offset, next)
			if next++; next == min(from+3000, n) {
				stop()
			}
			return nil
		})
		receive(t, "some calls", enough)
		p.stop()
		equal(t, "commit", r.committed(r.cfg.Route.Main(), 0), next)
	}
}

func TestADrainKeepsHeartbeating(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.cfg.SessionTimeout = quickSession / 2
	r.send(msg("k", "v"))
	released, release := latch(t)
	p := r.start(func(context.Context, *retry.Message) error {
		<-released
		return nil
	})
	p.awaitCalls(1)
	p.beginStop()

	beats := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Group: r.cfg.Route.Group, Observe: true, Count: -1})
	p.await("heartbeats for longer than a session", func() bool { return beats.Hits() >= 5 })
	release()
	p.stop()
	equal(t, "commit", r.committed(r.cfg.Route.Main(), 0), 1)
}

func TestACallCancelledByTheDrainSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Drain = 300 * time.Millisecond
	r.send(msg("k", "v"))
	first := r.start(func(ctx context.Context, _ *retry.Message) error {
		<-ctx.Done()
		return retry.Permanent(ctx.Err())
	})
	first.awaitCalls(1)
	asked := time.Now()
	first.stop()

	notBefore(t, "the cancellation", first.calls()[0].ended, asked.Add(r.cfg.Drain))
	equal(t, "forwards", len(r.Await(r.tier(0), 0))+len(r.Await(r.dlt(), 0)), 0)
	equal(t, "interrupted", first.count(retry.Interrupted), 1)
	equal(t, "next attempt", r.start(succeed).awaitCalls(1)[0].Attempt(), 1)
}

func TestShutdownWaitsForNoDueTimeOrLongPoll(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1, never)
	r.cfg.Drain = time.Hour
	r.send(msg("k", "v"))
	p := r.start(fail)
	p.ready().awaitEvents(retry.Retried, 1)

	polling, note := latch(t)
	fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		note()
		return nil, nil, true // and it is never answered
	})
	r.send(msg("k", "ends the poll before"))
	receive(t, "a poll", polling)
	p.stop()
	equal(t, "the retry's commit", r.committed(r.cfg.Route.Tiers()[0], 0) > 0, false)
}

func TestARebalanceDrainsBeforeThePartitionMoves(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.send(msgOn(0, "k", "running"), msgOn(0, "k", "next"), msgOn(1, "k", "running"), msgOn(1, "k", "next"))
	released, release := latch(t)
	first := r.start(func(ctx context.Context, _ *retry.Message) error {
		<-released
		return ctx.Err()
	})
	first.awaitCalls(2)
	second := r.start(succeed)
	first.await("a partition to be taken away", func() bool { return first.revoking(r.topic) })
	release()

	taken := second.awaitEvents(retry.Succeeded, 1)[0].Message
	first.awaitEvents(retry.Succeeded, 3)
	equalLists(t, "the newcomer's calls", values(second.calls()), "next")
	equal(t, "the other's calls", len(first.calls()), 3)
	for _, c := range first.calls() {
		if c.Position().Partition == taken.Position().Partition {
			notBefore(t, "the newcomer's call", second.calls()[0].began, c.ended)
		}
	}
}

func TestShutdownEndsThoughACallIgnoresItsContext(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Drain = soon
	r.send(msg("a", "deaf"), msg("b", "done"))
	first := r.start(func(_ context.Context, m *retry.Message) error {
		if string(m.Value) == "deaf" {
			<-t.Context().Done()
		}
		return nil
	})
	first.awaitEvents(retry.Succeeded, 1)
	first.stop()
	contains(t, first.logs(), "ignores its context")

	second := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, 2)
	equalLists(t, "the successor's calls", values(second.calls()), "deaf")
}

// revoking reports whether the process has logged that it is giving up partitions of the topic.
func (p *process) revoking(topic string) bool {
	for line := range strings.Lines(p.logs()) {
		if strings.Contains(line, `"topic":"`+topic+`"`) && strings.Contains(line, "partitions revoked") {
			return true
		}
	}
	return false
}
