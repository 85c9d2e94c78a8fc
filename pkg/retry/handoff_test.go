package retry_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestMainAndTiersRunInSeparateProcesses(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, soon, soon)
	r.send(msg("k", "v"))
	r.cfg.Stages = retry.MainOnly
	main := r.start(fail)
	main.ready().awaitEvents(retry.Retried, 1)
	r.cfg.Stages = retry.RetriesOnly
	tiers := r.start(fail)

	tiers.awaitEvents(retry.DeadLettered, 1)
	equalLists(t, "calls", []int{len(main.calls()), len(tiers.calls())}, 1, 2)
	equal(t, "members of the main group", len(r.members(r.cfg.Route.Group)), 1)
	equal(t, "members of a tier's", len(r.members(r.cfg.Route.Tiers()[0].Group)), 1)
}

func TestForwardServesAReaderLoop(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.cfg.Stages = retry.RetriesOnly
	r.send(msgOn(1, "a", "fine"), withHeader(msgOn(1, "b", "flaky"), "trace", []byte("abc")), msgOn(1, "c", "bad"))
	p := r.start(succeed)
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: r.cfg.Cluster.Brokers, Topic: r.topic, GroupID: r.cfg.Route.Group, MaxWait: 100 * time.Millisecond,
		JoinGroupBackoff: soon,
	})
	defer reader.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	var flaky kafka.Message
	for _, result := range []error{nil, errBoom, retry.Permanent(errBoom)} {
		m, err := reader.FetchMessage(ctx)
		must(t, err)
		must(t, p.Forward(ctx, m, result))
		must(t, reader.CommitMessages(ctx, m))
		if m.Offset == 1 {
			flaky = m
		}
	}
	equal(t, "retries stored by now", len(r.Await(r.tier(0), 0)), 1)
	equal(t, "dead letters stored by now", len(r.Await(r.dlt(), 0)), 1)

	retried := p.ready().awaitCalls(1)[0]
	equal(t, "value", string(retried.Value), "flaky")
	equal(t, "header", string(retried.Header("trace")), "abc")
	equal(t, "attempt", retried.Attempt(), 2)
	equal(t, "error", retried.Failure().Error, "boom")
	equal(t, "ID", retried.ID(), retry.NewMessage(flaky).ID())
	equal(t, "partition", retried.Position().Partition, 1)
	equal(t, "members of the main group", len(r.members(r.cfg.Route.Group)), 1)
	p.awaitLog(r.topic + "-1@2 moved to " + r.dlt())
}

// stuckForward begins a Forward that the broker refuses, and returns once it has been tried a few times.
func stuckForward(ctx context.Context, t *testing.T) (r *rig, p *process, mend func(), result <-chan error) {
	t.Helper()
	r, fake := newFakeRig(t, 1, 1, never)
	r.cfg.Stages = retry.RetriesOnly
	fault := refuse(fake, kmsg.Produce, r.tier(0), kerr.TopicAuthorizationFailed)
	p, done := r.start(succeed), make(chan error, 1)
	go func() { done <- p.Forward(ctx, kafka.Message{Topic: r.topic, Offset: 17, Value: []byte("v")}, errBoom) }()

	contains(t, p.awaitProblem(retry.ProblemForward).String(), r.topic+"-0@17", "write to "+r.tier(0))
	p.await("three tries", func() bool { return p.Stats().ForwardErrors >= 3 })
	equal(t, "results so far", len(done), 0)
	return r, p, fault.Remove, done
}

func TestForwardKeepsTryingUntilItIsAcknowledged(t *testing.T) {
	t.Parallel()
	r, p, mend, result := stuckForward(t.Context(), t)
	mend()
	must(t, receive(t, "Forward", result))
	equal(t, "stored", len(r.Await(r.tier(0), 1)), 1)
	p.awaitHealth()
}

func TestForwardFailsWhenItsContextEnds(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, p, _, result := stuckForward(ctx, t)
	cancel()
	equal(t, "error", receive(t, "Forward", result), context.Canceled)
	p.awaitHealth()
}

func TestForwardFailsOnceTheConsumerHasStopped(t *testing.T) {
	t.Parallel()
	r, p, mend, result := stuckForward(t.Context(), t)
	p.stop()
	equal(t, "the waiting call", receive(t, "Forward", result), retry.ErrClosed)
	mend()
	for range 20 {
		equal(t, "a later call", p.Forward(t.Context(), kafka.Message{Topic: r.topic}, errBoom), retry.ErrClosed)
	}
}

func TestForwardFailsIfTheConsumerCannotStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Stages, r.cfg.Route.Topic = retry.RetriesOnly, r.Unique("missing")
	err := r.start(succeed).Forward(t.Context(), kafka.Message{Topic: r.cfg.Route.Topic}, errBoom)
	equal(t, "is ErrClosed", errors.Is(err, retry.ErrClosed), true)
}

func TestForwardRefusesARecordOfAnotherTopic(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Stages = retry.RetriesOnly
	err := r.start(succeed).Forward(t.Context(), kafka.Message{Topic: "payments"}, errBoom)
	if err == nil {
		t.Fatal("it was forwarded")
	}
	contains(t, err.Error(), "payments", r.topic)
}
