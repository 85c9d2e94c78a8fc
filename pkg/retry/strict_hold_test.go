package retry_test

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestHeldRecordsSurviveCompaction(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1, soon, soon)
	checkCompaction(t, r, fake.Compact)
}

// checkCompaction has the head written again after its followers, so that compaction leaves it behind them in the log.
func checkCompaction(t *testing.T, r *rig, compact func()) {
	t.Helper()
	r.cfg.Order = retry.Strict
	r.send(lettered("a1", "a2", "a3", "a4")...)
	h, release := postponing("a2", failing(map[string]int{"a1": 1, "a3": 2}))
	before := r.start(h)
	before.awaitEvents(retry.Postponed, 3)
	before.stop()

	eventually(t, "only the latest form of each entry to be left", func() bool {
		r.Produce(r.holdTopic(), kafka.Message{Key: bytes.Repeat([]byte{1}, 17)}) // the end of a log is never compacted
		compact()
		return len(slices.DeleteFunc(r.Await(r.holdTopic(), 0), func(m kafka.Message) bool { return m.Value == nil })) == 3
	})
	release()
	p := r.start(h)
	p.awaitEvents(retry.Succeeded, 3)
	equalLists(t, "calls", fullHistory("a", p), "a2#1", "a3#1", "a3#2", "a3#3", "a4#1")
}

func TestAnUnwritableHoldTopicHoldsTheKeyAndTheCommit(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.cfg.Order = retry.Strict
	p := r.start(failing(map[string]int{"a1": 1})).ready()
	fault := refuse(fake, kmsg.Produce, r.holdTopic(), kerr.TopicAuthorizationFailed)
	r.send(lettered("b1", "a1", "a2", "b2")...)
	contains(t, p.awaitProblem(retry.ProblemForward).Fix, r.holdTopic())
	p.awaitEvents(retry.Succeeded, 2)
	equal(t, "the commit", r.committed(r.cfg.Route.Main(), 0), 1)
	equalLists(t, "calls meanwhile", fullHistory("a", p), "a1#1")

	fault.Remove()
	p.awaitEvents(retry.Succeeded, 4)
	equalLists(t, "calls", fullHistory("a", p), "a1#1", "a1#2", "a2#1")
}

func TestAForeignRecordInTheHoldTopicStopsItsPartition(t *testing.T) {
	t.Parallel()
	r := newStrictRig(t, 2)
	r.provision()
	r.Produce(r.holdTopic(), msg("not", "an entry"))
	r.send(msgOn(0, "a", "a1"), msgOn(1, "b", "b1"))
	p := r.start(succeed)
	contains(t, p.awaitProblem(retry.ProblemFetch).Cause, r.holdTopic(), "offset 0 is not an entry")
	p.awaitEvents(retry.Succeeded, 1)
	equalLists(t, "calls", values(p.calls()), "b1")
}

func TestHeldRecordsThatWereDeletedAreReported(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.cfg.Order = retry.Strict
	r.send(lettered("a1", "a2")...)
	h, release := postponing("a1", succeed)
	before := r.start(h)
	before.awaitEvents(retry.Postponed, 2)
	before.stop()

	p := r.start(h) // it has a2 only in the topic
	p.awaitEvents(retry.Postponed, 2)
	must(t, fake.DeleteRecords(r.holdTopic(), 0, 3))
	release()
	equal(t, "level", p.awaitLog("lacks records that were held in it")["level"], "error")
	r.send(lettered("a3")...)
	p.await("the key to move again", func() bool { return slices.Contains(values(p.calls()), "a3") })
}

// Otherwise a crash would repeat a1 after a2, and not a2 after it.
func TestAKeyIsFreeOnlyOnceItsLastTombstoneIsStored(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.cfg.Order = retry.Strict
	r.send(lettered("a1")...)
	opened, open := latch(t)
	p := r.start(func(ctx context.Context, m *retry.Message) error {
		if m.Attempt() == 2 {
			<-opened
		}
		return failFirst("a1")(ctx, m)
	})
	p.awaitCalls(2)
	fault := refuse(fake, kmsg.Produce, r.holdTopic(), kerr.TopicAuthorizationFailed)
	open()
	p.awaitProblem(retry.ProblemForward)
	r.send(lettered("a2", "b1")...)
	p.awaitEvents(retry.Succeeded, 1)
	equalLists(t, "calls meanwhile", values(p.calls()), "a1", "a1", "b1")

	fault.Remove()
	p.awaitEvents(retry.Succeeded, 3)
}
