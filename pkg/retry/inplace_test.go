package retry_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

func attemptsOf(calls []call) (attempts []int) {
	for _, c := range calls {
		attempts = append(attempts, c.Attempt())
	}
	return attempts
}

func TestInPlaceWithOneAttemptIsSpringsDefaultErrorHandler(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.Attempts, r.cfg.Route.InPlace = 1, topology.Exponential(soon, 2, 0, 3)
	r.send(msg("k", "bad"), msg("k", "next"))
	p := r.start(failOn("bad"))

	equal(t, "reason", p.awaitEvents(retry.DeadLettered, 1)[0].Reason, retry.ReasonExhausted)
	calls := p.awaitCalls(5)
	equalLists(t, "calls", values(calls), "bad", "bad", "bad", "bad", "next")
	equalLists(t, "attempts", attemptsOf(calls), 1, 1, 1, 1, 1)
	for i, delay := range r.cfg.Route.InPlace {
		notBefore(t, "a blocking retry", calls[i+1].began, calls[i].ended.Add(delay))
	}
	equal(t, "dead letters", len(r.Await(r.dlt(), 1)), 1)
	equal(t, "records in the retry topic", len(r.Await(r.tier(0), 0)), 0)
	equal(t, "counted", p.count(retry.RetriedInPlace), 3)
}

func TestEveryDeliveryGetsItsBlockingRetries(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.InPlace = topology.Fixed(time.Millisecond, 2)
	r.send(msg("k", "v"))
	p := r.start(fail)

	p.awaitEvents(retry.DeadLettered, 1)
	equalLists(t, "attempts", attemptsOf(p.calls()), 1, 1, 1, 2, 2, 2)
}

func TestInPlaceIsOnlyForChosenErrorsAndShortWaits(t *testing.T) {
	t.Parallel()
	errLocked := errors.New("row is locked")
	r := newRig(t, 1, never)
	r.cfg.Route.InPlace, r.cfg.InPlaceOn = []time.Duration{time.Millisecond}, retry.Is(errLocked)
	results := map[string]error{
		"chosen": fmt.Errorf("saving: %w", errLocked), "other": errBoom,
		"permanent": retry.Permanent(errLocked), "asks for longer": retry.After(time.Minute, errLocked),
	}
	for value := range results {
		r.send(msg(value, value))
	}
	p := r.start(returning(results))

	p.awaitEvents(retry.Retried, 3)
	p.awaitEvents(retry.DeadLettered, 1)
	equalLists(t, "calls", slices.Sorted(slices.Values(values(p.calls()))),
		"asks for longer", "chosen", "chosen", "other", "permanent")
}

func TestABlockingRetryHoldsOnlyItsKeyAndNoSlot(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Concurrency, r.cfg.Route.InPlace = 1, []time.Duration{never}
	r.send(msg("a", "bad"), msg("a", "behind"), msg("b", "free"), msg("", "keyless"))
	p := r.start(failOn("bad"))

	p.awaitEvents(retry.Succeeded, 2)
	equal(t, "running calls", p.Stats().Running, 0)
	p.stop()
	equalLists(t, "calls", values(p.calls()), "bad", "free", "keyless")
}

func TestABlockingRetryHoldsItsPartitionUnderByPartition(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.cfg.Concurrency, r.cfg.Order, r.cfg.Route.InPlace = 1, retry.ByPartition, []time.Duration{never}
	r.send(msg("a", "bad"), msg("b", "behind"))
	p := r.start(failOn("bad"))
	p.awaitCount(retry.RetriedInPlace, 1)
	r.send(msgOn(1, "a", "free"))

	p.awaitEvents(retry.Succeeded, 1)
	p.stop()
	equalLists(t, "calls", values(p.calls()), "bad", "free")
}

func TestOtherKeysPassABlockingRetryFarBeyondTheMemory(t *testing.T) {
	t.Parallel()
	const rounds, each = 6, 1000
	r := newRig(t, 1)
	r.cfg.MemoryBytes, r.cfg.Route.InPlace = 1<<20, []time.Duration{never}
	for range rounds { // 6 MB, with a record of the waiting key in each
		r.send(msg("waits", "bad"))
		r.fill(r.topic, 1, each, 1000)
	}
	p := r.startBare(failOn("bad"))

	p.awaitCount(retry.Succeeded, rounds*each)
	p.stop()
	equal(t, "calls for the waiting key", p.count(retry.RetriedInPlace), 1)
	equal(t, "committed", r.committed(r.cfg.Route.Main(), 0), 0)
}

func TestOtherKeysPassMegabytesOfTheWaitingKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.InPlace = []time.Duration{never}
	r.send(msg("waits", "bad"))
	r.send(slices.Repeat([]kafka.Message{{Key: []byte("waits"), Value: noise(1000)}}, 8000)...)
	r.send(msg("other", "free"))
	p := r.start(failOn("bad"))

	p.awaitEvents(retry.Succeeded, 1)
	equalLists(t, "calls", values(p.calls()), "bad", "free")
}

func TestAWaitingKeyThatOverflowsTheMemoryHoldsNoOtherPartitionAndRecovers(t *testing.T) {
	t.Parallel()
	const n = 3000
	r := newRig(t, 2)
	r.cfg.MemoryBytes, r.cfg.Route.InPlace = 1<<20, topology.Fixed(4*soon, 1000)
	for range 10 {
		r.send(slices.Repeat([]kafka.Message{{Key: []byte("waits"), Value: noise(1000)}}, n/10)...)
	}
	var mended atomic.Bool
	p := r.start(func(_ context.Context, m *retry.Message) error {
		if m.Position().Partition == 0 && !mended.Load() {
			return errBoom
		}
		return nil
	})
	p.awaitCount(retry.RetriedInPlace, 3)
	r.send(msgOn(1, "other", "free"))
	p.awaitEvents(retry.Succeeded, 1)

	mended.Store(true)
	r.awaitCommit(r.cfg.Route.Main(), 0, n)
	calls := slices.DeleteFunc(p.calls(), func(c call) bool { return c.Position().Partition != 0 })
	for i, c := range calls[len(calls)-n:] {
		if offset := c.Position().Offset; offset != int64(i) {
			t.Fatalf("offset %d was called in place of %d", offset, i)
		}
	}
}

func TestABlockingRetryOutlastsTheSession(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.SessionTimeout = quickSession
	r.cfg.Route.Attempts, r.cfg.Route.InPlace = 1, []time.Duration{quickSession + time.Second}
	r.send(msg("k", "v"))
	p := r.start(fail)
	p.awaitCalls(1)
	members := r.members(r.cfg.Route.Group)

	p.awaitEvents(retry.DeadLettered, 1)
	equal(t, "calls", len(p.calls()), 2)
	equalLists(t, "members", r.members(r.cfg.Route.Group), members[0])
}

func TestABlockingRetryDelaysNoShutdownAndIsNotLost(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Drain, r.cfg.Route.InPlace = never, []time.Duration{never}
	r.send(msg("a", "bad"), msg("b", "done"), msg("a", "behind"))
	first := r.start(failOn("bad"))
	first.awaitCount(retry.RetriedInPlace, 1)
	first.awaitEvents(retry.Succeeded, 1)
	first.stop()

	second := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, 3)
	equalLists(t, "the successor's calls", values(second.calls()), "bad", "behind")
	equalLists(t, "their attempts", attemptsOf(second.calls()), 1, 1)
}

func TestABlockingRetryDelaysNoRebalance(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.cfg.SessionTimeout, r.cfg.Drain, r.cfg.Route.InPlace = quickSession, 10*time.Minute, []time.Duration{never}
	r.send(numbered(2, 2)...)
	r.start(fail).awaitCount(retry.RetriedInPlace, 2)

	equal(t, "attempt", r.start(succeed).awaitEvents(retry.Succeeded, 1)[0].Attempt, 1)
}
