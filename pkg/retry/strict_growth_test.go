package retry_test

import (
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

// sendAnew is send by a producer that has not cached the partition count.
func (r *rig) sendAnew(msgs ...kafka.Message) {
	r.t.Helper()
	retrytest.BrokerAt(r.t, r.cfg.Cluster.Brokers...).Produce(r.topic, msgs...)
}

func TestAKeyThatGrowthMovesToAnotherWorkerWaitsForItsHeldRecords(t *testing.T) {
	t.Parallel()
	r := newStrictRig(t, 2)
	r.cfg.SessionTimeout = quickSession
	h, release := postponing("a1", succeed)
	one, other := r.start(h), r.start(h)
	awaitEvenShares(2, one, other)
	r.send(msgOn(0, "a", "a1"), msgOn(0, "a", "a2"))
	r.awaitCommit(r.cfg.Route.Main(), 0, 2)

	r.grow(r.topic, 3)
	r.sendAnew(msgOn(1, "a", "a3"), msgOn(2, "b", "b1"))
	for _, p := range []*process{one, other} {
		p.awaitLog("has grown from 2 to 3 partitions")
		contains(t, p.awaitProblem(retry.ProblemOrder).Cause, "has grown")
	}
	equal(t, "successes while a key is held", one.count(retry.Succeeded)+other.count(retry.Succeeded), 0)

	release()
	one.await("every record", func() bool { return one.count(retry.Succeeded)+other.count(retry.Succeeded) == 4 })
	equal(t, "calls", history("a", one, other), "a1#1 a2#1 a3#1")
	equal(t, "partitions of the hold topic", r.partitions(r.holdTopic()), 3)
	one.awaitHealth()
	other.awaitHealth()
}

func TestGrowthWhileNoWorkerRunsIsNoticed(t *testing.T) {
	t.Parallel()
	r := newStrictRig(t, 1)
	h, release := postponing("a1", succeed)
	r.send(lettered("a1", "a2")...)
	before := r.start(h)
	r.awaitCommit(r.cfg.Route.Main(), 0, 2)
	before.stop()

	r.grow(r.topic, 2)
	r.sendAnew(msgOn(1, "a", "a3"))
	contains(t, startupError(t, r.cfg), "strict order needs equal counts")
	must(t, topology.Grow(t.Context(), r.cfg.Cluster, r.cfg.Route))
	p := r.start(h)
	p.awaitLog("has grown from 1 to 2 partitions")
	p.awaitEvents(retry.Postponed, 5)
	release()
	p.awaitEvents(retry.Succeeded, 3)
	equal(t, "calls", history("a", p), "a1#1 a2#1 a3#1")
}
