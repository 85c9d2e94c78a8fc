package retry_test

import (
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

// reconnect replaces the rig's producer, which would not write to a topic that has a new ID.
func (r *rig) reconnect() { r.Broker = retrytest.BrokerAt(r.t, r.cfg.Cluster.Brokers...) }

func TestADeletedRetryTopicIsCreatedAgainAndReadFromItsStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(numbered(3, 1)...)
	p := r.start(failFirst())
	p.awaitEvents(retry.Succeeded, 3)

	_, err := r.admin.DeleteTopic(t.Context(), r.tier(0))
	must(t, err)
	eventually(t, "the topic to be gone or new", func() bool {
		ends, err := r.admin.ListEndOffsets(t.Context(), r.tier(0))
		return err == nil && ends[r.tier(0)][0].Offset <= 0
	})
	r.send(numbered(5, 1)...)
	p.awaitEvents(retry.Succeeded, 8)
	equal(t, "level", p.awaitLog("deleted")["level"], "error")
}

func TestATopicMadeAgainBetweenTwoFetchesIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1, never)
	r.provision()
	r.sendDue(0, 3)
	r.Produce(r.tier(0), dueAt(msg("k", "keeps the partition out of the fetches"), time.Now().Add(never/2)))
	p := r.start(succeed)
	p.awaitEvents(retry.Succeeded, 3)

	must(t, fake.DeleteTopic(r.tier(0)))
	r.provision()
	r.reconnect()
	r.sendDue(0, 6)
	p.awaitEvents(retry.Succeeded, 9)
	equal(t, "level", p.awaitLog(r.tier(0) + " was deleted")["level"], "error")
}

func TestAMainTopicMadeAgainIsReadFromItsStartEvenUnderLatest(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.cfg.Start = retry.Latest
	p := r.start(succeed).ready()
	r.send(msg("k", "old"))
	p.awaitEvents(retry.Succeeded, 1)

	must(t, fake.DeleteTopic(r.topic))
	p.awaitLog(r.topic + " was deleted")
	r.reconnect()
	must(t, fake.CreateTopic(r.topic, 1, nil))
	r.send(msg("k", "a"), msg("k", "b"))
	r.awaitCommit(r.cfg.Route.Main(), 0, 2)
	equalLists(t, "calls", values(p.calls()), "old", "a", "b")
}

func TestACommitBeyondTheEndOfTheLogSkipsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(numbered(3, 1)...)
	r.commit(r.cfg.Route.Group, r.topic, 100)
	p := r.start(succeed)

	r.awaitCommit(r.cfg.Route.Main(), 0, 3)
	equal(t, "calls", len(p.calls()), 3)
	p.awaitLog(r.topic + "-0 ends before offset 100")
}
