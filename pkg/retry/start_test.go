package retry_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// commit stores an offset of partition 0, as another consumer of the group would have.
func (r *rig) commit(group, topic string, offset int64) {
	r.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, offset, -1)
	must(r.t, r.admin.CommitAllOffsets(r.t.Context(), group, offsets))
}

func TestAGroupStartsAtTheEarliestOffsetAndThenAtItsCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(msg("k", "old"))
	first := r.start(succeed)
	equalLists(t, "calls", values(first.awaitCalls(1)), "old")
	first.stop()

	r.send(msg("k", "new"))
	equalLists(t, "calls after a restart", values(r.start(succeed).awaitCalls(1)), "new")
}

func TestLatestSkipsOnlyWhatCameBeforeTheFirstRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Start = retry.Latest
	r.send(msg("k", "old"))
	first := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, 1) // though it has handled nothing
	first.stop()
	equal(t, "calls", len(first.calls()), 0)

	r.send(msg("k", "while stopped"))
	r.grow(r.topic, 2)
	r.sendBatch(kgo.NoCompression(), 1, []byte("in a new partition"))
	second := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, 2)
	r.awaitCommit(r.cfg.Route.Main(), 1, 1)
	equal(t, "calls after a restart", len(second.calls()), 2)
}

func TestLatestMissesNothingThatIsSentAfterReady(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.cfg.Start = retry.Latest
	r.send(msg("k", "old"))
	slow := kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: r.topic, Err: kerr.LeaderNotAvailable, Count: 3}
	fake.Fault(slow)
	p := r.start(succeed)

	receive(t, "Ready", p.Ready())
	r.send(msg("k", "new"))
	r.awaitCommit(r.cfg.Route.Main(), 0, 2)
	equalLists(t, "calls", values(p.calls()), "new")
}

func TestLatestNeverAppliesToTiers(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Start = retry.Latest
	r.provision()
	r.Produce(r.tier(0), msg("k", "waiting"))
	equalLists(t, "calls", values(r.start(succeed).awaitCalls(1)), "waiting")
}

func TestATierWithNoCommitResumesFromTheMainGroups(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, soon, soon)
	r.provision()
	tiers := r.cfg.Route.Tiers()
	for _, tier := range tiers {
		r.Produce(tier.Topic, numbered(5, 1)...)
		r.commit(r.cfg.Route.Group, tier.Topic, 4)
	}
	r.commit(tiers[1].Group, tiers[1].Topic, 2) // which counts, though it is lower
	p := r.start(succeed)

	r.awaitCommit(tiers[0], 0, 5)
	r.awaitCommit(tiers[1], 0, 5)
	calls := map[string]int{}
	for _, c := range p.calls() {
		calls[c.Position().Topic]++
	}
	identical(t, "calls", calls, map[string]int{tiers[0].Topic: 1, tiers[1].Topic: 3})
}
