package retry_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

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

func TestACommitMeantForAnEarlierTopicSkipsNothing(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.send(numbered(3, 1)...)
	before := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, 3)
	before.stop()
	fetched, err := r.admin.FetchOffsets(t.Context(), r.cfg.Route.Group)
	must(t, err)

	must(t, fake.DeleteTopic(r.topic))
	must(t, fake.CreateTopic(r.topic, 1, nil))
	r.reconnect()
	r.send(numbered(6, 1)...)
	must(t, kadm.NewClient(r.dial()).CommitAllOffsets(t.Context(), r.cfg.Route.Group, fetched.Offsets())) // as a late commit would
	equal(t, "commit", r.committed(r.cfg.Route.Main(), 0), 3)
	p := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, 6)
	equal(t, "calls", len(p.calls()), 6)
	p.awaitLog(r.topic + " was deleted")
}

func TestAStrayOutOfRangeRepeatsNothing(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.send(numbered(5, 1)...)
	p := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, 5)

	fault := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: r.topic, Err: kerr.OffsetOutOfRange, Count: 1})
	r.send(msg("k", "a"))
	p.await("the fault", func() bool { return fault.Hits() == 1 })
	r.send(msg("k", "b"))
	r.awaitCommit(r.cfg.Route.Main(), 0, 7)
	equal(t, "calls", len(p.calls()), 7)
}
