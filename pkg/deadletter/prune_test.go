package deadletter_test

import (
	"testing"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/topology"
)

func (f *fixture) wantPruned(o deadletter.PruneOptions, want deadletter.Pruned) {
	f.Helper()
	want.Topic = f.dlt
	f.equal("pruned", must(f.store.Prune(f.Context(), o)), []deadletter.Pruned{want})
	if o.DryRun {
		want.To = want.From
	}
	f.equal("log start", must(f.admin.ListStartOffsets(f.Context(), f.dlt))[f.dlt][0].Offset, want.To)
}

func TestPruneStopsAtAGroupItHasNeverHeardOf(t *testing.T) {
	f := newFixture(t, 1)
	f.write(f.route.Group, "a", "b")
	f.write("stranger", "theirs")
	f.write(f.route.Group, "c")
	f.wantPruned(deadletter.PruneOptions{}, deadletter.Pruned{OpenFor: []string{f.route.Group}})
	f.dismiss(f.store, everything)

	stopped := deadletter.Pruned{To: 2, Records: 2, OpenFor: []string{"stranger"}}
	f.wantPruned(deadletter.PruneOptions{DryRun: true}, stopped)
	f.wantPruned(deadletter.PruneOptions{IgnoreGroups: []string{"stranger"}}, stopped)
	f.dismiss(f.storeFor("stranger"), everything)
	f.wantPruned(deadletter.PruneOptions{}, deadletter.Pruned{From: 2, To: 4, Records: 2})
	f.wantPruned(deadletter.PruneOptions{}, deadletter.Pruned{From: 4, To: 4})
	f.equal("marks kept", len(f.Await(f.route.MarksTopic(), 0)), 2)
}

func TestARecordWithNoGroupWaitsForEveryGroup(t *testing.T) {
	f := newFixture(t, 1)
	committed := f.Unique("committed")
	f.commit(committed, f.route.Topic, 0, "")
	f.commit(f.Unique("elsewhere"), f.Topic("other", 1), 0, "")
	f.write("", "anyones")
	f.write("named", "theirs")
	f.dismiss(f.store, everything)

	o := deadletter.PruneOptions{Groups: []string{"configured"}}
	f.wantPruned(o, deadletter.Pruned{OpenFor: []string{committed, "configured", "named"}, NoGroup: true})
	f.dismiss(f.storeFor("named"), at(0))
	f.dismiss(f.storeFor("configured"), at(0))
	f.wantPruned(o, deadletter.Pruned{OpenFor: []string{committed}, NoGroup: true})
	o.IgnoreGroups = []string{committed}
	f.wantPruned(o, deadletter.Pruned{To: 1, Records: 1, OpenFor: []string{"named"}})
}

func TestATopicSharedWithAnotherMainTopic(t *testing.T) {
	f := newFixture(t, 1, func(r *topology.Route) { r.Names.DeadLetter = "{group}-dead" })
	f.write(f.route.Group, "a")
	ours := f.route.Topic
	f.route.Topic = "refunds"
	f.write(f.route.Group, "refund")
	f.route.Topic = ours
	f.write(f.route.Group, "b")
	f.wantOpen(f.store, "b", "a")
	f.equal("dismissed", f.dismiss(f.store, everything), 2)
	f.wantPruned(deadletter.PruneOptions{}, deadletter.Pruned{To: 1, Records: 1, OtherTopic: "refunds"})
}

// Only its name says whose this topic is, as when its own main topic is deleted or hidden by ACLs.
func TestARetiredTopicMayHoldAnotherMainTopicsDeadLetters(t *testing.T) {
	f := newFixture(t, 1)
	f.route.DeadLetters = []string{"eu"}
	f.provision()
	f.dlt = f.route.DeadLetter("eu").Topic
	f.write(f.route.Group, "ours")
	f.route.Topic += "-eu"
	f.write(f.route.Group, "theirs")

	f.wantOpen(f.store, "ours")
	f.equal("replayed", must(f.store.Replay(f.Context(), everything, replayAna)).Done, 1)
	pruned := must(f.store.Prune(f.Context(), deadletter.PruneOptions{}))
	f.equal("pruned", pruned[1], deadletter.Pruned{Topic: f.dlt, To: 1, Records: 1, OtherTopic: f.route.Topic})
}
