package retry_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// failFirst returns a handler that fails the first attempt of the records with these values, or of all if none is given.
func failFirst(values ...string) retry.Handler {
	chosen := map[string]bool{}
	for _, v := range values {
		chosen[v] = true
	}
	return func(_ context.Context, m *retry.Message) error {
		if m.Attempt() == 1 && (len(values) == 0 || chosen[string(m.Value)]) {
			return errBoom
		}
		return nil
	}
}

func TestCommitStaysBelowARunningRecord(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(numbered(10, 1)...)
	released, release := latch(t)
	p := r.start(func(_ context.Context, m *retry.Message) error {
		if m.Position().Offset == 3 {
			<-released
		}
		return nil
	})

	p.awaitEvents(retry.Succeeded, 9) // each follows its commit
	equal(t, "commit", r.committed(r.cfg.Route.Main(), 0), 3)
	release()
	r.awaitCommit(r.cfg.Route.Main(), 0, 10)
}

func TestAFailedForwardIsRepeatedWithoutTheHandlerOrACommit(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1, never)
	r.send(numbered(3, 1)...)
	weak := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Count: -1, Observe: true, When: func(req kmsg.Request) bool {
		return req.(*kmsg.ProduceRequest).Acks != -1
	}})
	fault := refuse(fake, kmsg.Produce, r.tier(0), kerr.NotEnoughReplicas)
	p := r.start(failFirst("1"))

	p.awaitEvents(retry.Succeeded, 2)
	p.await("three tries", func() bool { return p.Stats().ForwardErrors >= 3 })
	equal(t, "commit", r.committed(r.cfg.Route.Main(), 0), 1)
	equal(t, "events before the acknowledgement", len(p.events(retry.Retried)), 0)

	fault.Remove()
	r.awaitCommit(r.cfg.Route.Main(), 0, 3)
	equal(t, "forwards", len(r.Await(r.tier(0), 1)), 1)
	equal(t, "calls", len(p.calls()), 3)
	equal(t, "writes without acks=all", weak.Hits(), 0)
}

func TestAForwardThatCannotSucceedHoldsItsPartitionUntilMended(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, never)
	r.createTopic(r.tier(0), 2, "max.message.bytes", "5000")
	r.send(msg("a", "before"), kafka.Message{Key: []byte("b"), Value: noise(20_000)})
	p := r.start(fail)

	problem := p.awaitProblem(retry.ProblemForward)
	equal(t, "place", retry.Position{Topic: problem.Topic, Partition: problem.Partition, Offset: problem.Offset}.String(), r.topic+"-0@1")
	contains(t, problem.Cause, r.tier(0), "Too Large")
	contains(t, problem.Fix, "max.message.bytes", r.tier(0))
	equal(t, "level", p.awaitLog(r.topic + "-0@1 is held")["level"], "error")
	contains(t, p.logs(), problem.Fix)
	equal(t, "counted", p.Stats().ForwardErrors > 0, true)

	r.send(msgOn(1, "c", "elsewhere"))
	r.awaitCommit(r.cfg.Route.Main(), 1, 1)
	r.awaitCommit(r.cfg.Route.Main(), 0, 1)

	r.configure(r.tier(0), "max.message.bytes", "100000")
	r.awaitCommit(r.cfg.Route.Main(), 0, 2)
	p.awaitHealth()
	p.awaitLog("is moving again")
	equal(t, "forwarded whole", bytes.Equal(r.Await(r.tier(0), 3)[1].Value, noise(20_000)), true)
	equal(t, "calls", len(p.calls()), 3)
}

func TestStuckForwardsThatFillTheirMemoryHoldOnlyTheirPartition(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 2, never)
	r.cfg.MemoryBytes = 1 << 20
	r.fill(r.topic, 1, 2000, 1000)
	fault := fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: r.tier(0), Partitions: []int32{0}, Err: kerr.NotEnoughReplicas, Count: -1,
	})
	p := r.startBare(fail)
	p.await("three tries", func() bool { return p.Stats().ForwardErrors >= 3 })

	others := numbered(500, 1)
	for i := range others {
		others[i].Partition = 1
	}
	r.send(others...)
	r.awaitCommit(r.cfg.Route.Main(), 1, 500)
	equal(t, "commit of the held partition", r.committed(r.cfg.Route.Main(), 0), 0)
	fault.Remove()
	r.awaitCommit(r.cfg.Route.Main(), 0, 2000)
}

func TestShutdownDoesNotCommitAnUnacknowledgedForward(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1, never)
	r.send(numbered(3, 1)...)
	fault := refuse(fake, kmsg.Produce, r.tier(0), kerr.NotEnoughReplicas)
	first := r.start(failFirst("1"))
	first.awaitEvents(retry.Succeeded, 2)
	first.awaitCalls(3)
	first.stop()
	equal(t, "commit", r.committed(r.cfg.Route.Main(), 0), 1)

	fault.Remove()
	second := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, 3)
	equalLists(t, "the successor's calls", values(second.calls()), "1")
}

func TestARecordThatFitsOnlyCompressedIsForwarded(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	value := bytes.Repeat([]byte("a line of an order "), 200_000) // nearly four times the topic's limit
	r.sendBatch(kgo.ZstdCompression(), 0, value)
	p := r.start(fail)

	equal(t, "arrived whole", bytes.Equal(r.Await(r.dlt(), 1)[0].Value, value), true)
	equal(t, "calls", len(p.calls()), 2)
}

func TestATooLargeForwardShedsItsErrorText(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.createTopic(r.tier(0), 1, "max.message.bytes", "10900")
	r.send(withHeader(kafka.Message{Value: noise(10_000)}, "trace", []byte("abc")))
	r.start(func(context.Context, *retry.Message) error {
		return errors.New(base64.StdEncoding.EncodeToString(noise(1000)))
	})

	stored := r.Await(r.tier(0), 1)[0]
	equal(t, "value", bytes.Equal(stored.Value, noise(10_000)), true)
	equal(t, "own header", string(header(stored, "trace")), "abc")
	equal(t, "error text", string(header(stored, errorHeader)), "")
	equalLists(t, "attempts", header(stored, attemptsHeader), int32Bytes(2)...)
}

func TestAnEvictedMemberCannotCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(msg("k", "v"))
	evicted, release := latch(t)
	var calls atomic.Int32
	p := r.start(func(context.Context, *retry.Message) error {
		if calls.Add(1) > 1 {
			<-t.Context().Done()
		}
		<-evicted
		return nil
	})
	p.awaitCalls(1)

	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group, leave.Members = r.cfg.Route.Group, []kmsg.LeaveGroupRequestMember{{MemberID: r.members(r.cfg.Route.Group)[0]}}
	left, err := leave.RequestWith(t.Context(), r.client)
	must(t, err)
	must(t, kerr.ErrorForCode(left.Members[0].ErrorCode))
	release()

	p.awaitCalls(2) // after joining again
	equal(t, "committed the first call", r.committed(r.cfg.Route.Main(), 0) > 0, false)
	equal(t, "announced it", len(p.events(retry.Succeeded)), 0)
}

func TestAFailedCommitIsRepeated(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.send(msg("k", "v"))
	fault := refuse(fake, kmsg.OffsetCommit, r.topic, kerr.TopicAuthorizationFailed)
	p := r.start(succeed)

	contains(t, p.awaitProblem(retry.ProblemGroup).Cause, "cannot commit")
	p.awaitCalls(1)
	equal(t, "counted", p.Stats().CommitErrors > 0, true)
	equal(t, "events before the commit", len(p.events(retry.Succeeded)), 0)
	fault.Remove()
	r.awaitCommit(r.cfg.Route.Main(), 0, 1)
	p.awaitHealth()
	equal(t, "calls", len(p.calls()), 1)
}
