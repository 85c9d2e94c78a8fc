package retry_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// shares returns the partitions that the coordinator has given each member of a stage's group, by client ID.
func (r *rig) shares(s topology.Stage) map[string][]int32 {
	shares := map[string][]int32{}
	for _, m := range r.stableMembers(s) {
		shares[m.ClientID] = assignedTo(m)
	}
	return shares
}

// stableMembers returns none during a rebalance.
func (r *rig) stableMembers(s topology.Stage) []kadm.DescribedGroupMember {
	groups, _ := r.admin.DescribeGroups(r.t.Context(), s.Group) // after an error it is empty
	if groups[s.Group].State != "Stable" {
		return nil
	}
	return groups[s.Group].Members
}

func assignedTo(m kadm.DescribedGroupMember) []int32 {
	if assigned, ok := m.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
		return assigned.Topics[0].Partitions
	}
	return nil
}

// startAs is start with a client ID, which is how the coordinator names the process.
func (r *rig) startAs(name string, h retry.Handler) *process {
	r.t.Helper()
	r.cfg.Cluster.ClientID = name
	return r.start(h)
}

// awaitEvenShares waits until the processes own every partition of every stage, and none has two more than another.
func awaitEvenShares(partitions int, processes ...*process) {
	first := processes[0].ready()
	first.t.Helper()
	first.await(fmt.Sprint(len(processes), " even shares"), func() bool {
		for stage := range first.Stats().Stages {
			var counts []int
			total := 0
			for _, p := range processes {
				counts = append(counts, p.ready().Stats().Stages[stage].Partitions)
				total += counts[len(counts)-1]
			}
			if total != partitions || slices.Max(counts)-slices.Min(counts) > 1 {
				return false
			}
		}
		return true
	})
}

func TestARollingRestartUnderLoadRepeatsNoRecord(t *testing.T) {
	t.Parallel()
	for _, order := range []retry.Order{retry.ByKey, retry.ByPartition, retry.Strict} {
		t.Run(order.String(), func(t *testing.T) {
			t.Parallel()
			const partitions, wave = 6, 120
			r := newRig(t, partitions)
			r.cfg.Order = order
			var rolled atomic.Bool
			handler := func(_ context.Context, m *retry.Message) error {
				if !rolled.Load() {
					time.Sleep(100 * time.Millisecond) // the hot key falls ever further behind the other keys
				}
				if m.Attempt() == 1 && string(m.Key) == "key-7" {
					return errBoom
				}
				return nil
			}
			sent, failing := 0, 0
			send := func() {
				msgs := numbered(wave, partitions)
				for i := 0; i < wave; i += 5 {
					msgs[i].Key = []byte("hot")
				}
				for range 20 {
					msgs = append(msgs, msg("hot", ""))
				}
				r.send(append(msgs, numbered(partitions, partitions)...)...)
				sent, failing = sent+len(msgs)+partitions, failing+1
			}
			all := []*process{r.start(handler), r.start(handler), r.start(handler)}
			for old := range 3 {
				awaitEvenShares(partitions, all[old:]...)
				send()
				send()
				all[old].await("a call in progress", func() bool { return all[old].Stats().Running > 0 })
				all[old].stop()
				all = append(all, r.start(handler))
			}
			awaitEvenShares(partitions, all[3:]...)
			rolled.Store(true)

			succeeded := map[string]bool{}
			eventually(t, "every record to succeed", func() bool {
				for _, p := range all {
					for _, e := range p.events(retry.Succeeded) {
						succeeded[e.Message.ID()] = true
					}
				}
				return len(succeeded) == sent
			})
			var calls []call
			for _, p := range all {
				p.stop()
				calls = append(calls, p.calls()...)
			}
			equal(t, "calls", len(calls), sent+failing)
			checkOneAtATime(t, slices.DeleteFunc(calls, func(c call) bool { return string(c.Key) != "hot" || c.Origin().Partition != 0 }))
		})
	}
}

// checkOneAtATime wants the calls, whichever processes made them, in offset order with no overlap.
func checkOneAtATime(t *testing.T, calls []call) {
	t.Helper()
	slices.SortFunc(calls, func(a, b call) int { return int(a.Origin().Offset - b.Origin().Offset) })
	for i := 1; i < len(calls); i++ {
		if calls[i].began.Before(calls[i-1].ended) {
			t.Errorf("%v began before %v had ended", calls[i].Origin(), calls[i-1].Origin())
		}
	}
}

func TestUntouchedPartitionsKeepRunningThroughARebalance(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.cfg.Drain = 2 * patience
	var released [2]<-chan struct{}
	var release [2]func()
	for i := range released {
		released[i], release[i] = latch(t)
	}
	r.send(msgOn(0, "slow", ""), msgOn(1, "slow", ""))
	first := r.startAs("first", func(ctx context.Context, m *retry.Message) error {
		if string(m.Key) == "slow" {
			<-released[m.Position().Partition]
		}
		return ctx.Err()
	})
	first.awaitCalls(2)

	second := r.startAs("second", succeed)
	var share []int32
	eventually(t, "a partition to be revoked", func() bool {
		share = r.shares(r.cfg.Route.Main())["first"]
		return len(share) == 1
	})
	kept, moving := int(share[0]), 1-int(share[0])
	r.send(msgOn(kept, "quick", "during the drain"))
	first.awaitEvents(retry.Succeeded, 1)
	equal(t, "partitions handed on before their drain has ended", second.owned(), 0)

	release[moving]()
	awaitEvenShares(2, first, second)
	r.send(msgOn(moving, "quick", "moved"))
	equalLists(t, "the newcomer's calls", values(second.awaitCalls(1)), "moved")
	equal(t, "calls that outlasted the rebalance", first.Stats().Running, 1)
	release[kept]()
	first.awaitEvents(retry.Succeeded, 3)
	equal(t, "calls", len(first.calls()), 3)
}

// settledGeneration waits until a stage's group has these many members, each of which claimed just what it was given, so
// that no further round is on its way. Only a heartbeat tells the generation: it is refused for any other.
func (r *rig) settledGeneration(s topology.Stage, size int) (generation int32) {
	r.t.Helper()
	eventually(r.t, s.Group+" to settle", func() bool {
		members := r.stableMembers(s)
		unsettled := func(m kadm.DescribedGroupMember) bool {
			joined, ok := m.Join.AsConsumer()
			return !ok || len(joined.OwnedPartitions) == 0 || !slices.Equal(joined.OwnedPartitions[0].Partitions, assignedTo(m))
		}
		if len(members) != size || size > 1 && slices.ContainsFunc(members, unsettled) {
			return false
		}
		for generation = 1; generation < 20; generation++ {
			if r.inGeneration(s, generation) {
				return true
			}
		}
		return false
	})
	return generation
}

func (r *rig) inGeneration(s topology.Stage, generation int32) bool {
	members := r.stableMembers(s)
	if len(members) == 0 {
		return false
	}
	beat := kmsg.HeartbeatRequest{Group: s.Group, Generation: generation, MemberID: members[0].MemberID, InstanceID: members[0].InstanceID}
	answer, err := beat.RequestWith(r.t.Context(), r.client)
	return err == nil && answer.ErrorCode == 0
}

func TestAStaticMemberRestartsWithNoRebalance(t *testing.T) {
	t.Parallel()
	checkStaticRestarts(t, "alone")
}

// checkStaticRestarts starts a static member for each name, and restarts them in turn.
func checkStaticRestarts(t *testing.T, names ...string) {
	r := newRig(t, 4)
	start := func(name string) *process {
		r.cfg.InstanceID = name
		return r.startAs(name, succeed).ready()
	}
	var processes []*process
	for _, name := range names {
		processes = append(processes, start(name))
	}
	main, tier := r.cfg.Route.Main(), r.cfg.Route.Tiers()[0]
	generations := [...]int32{r.settledGeneration(main, len(names)), r.settledGeneration(tier, len(names))}
	shares := r.shares(main)

	for i, name := range names {
		processes[i].stop()
		r.send(msgOn(int(shares[name][0]), "", "sent while it was away"))
		processes[i] = start(name)
		processes[i].awaitEvents(retry.Succeeded, 1)
		equalLists(t, name+"'s partitions", r.shares(main)[name], shares[name]...)
		equal(t, "the main group's generation is unchanged", r.inGeneration(main, generations[0]), true)
		equal(t, "the tier's generation is unchanged", r.inGeneration(tier, generations[1]), true)
	}
}

func TestOnlyAnInstanceIDKeepsAStoppedMemberInItsGroup(t *testing.T) {
	t.Parallel()
	for instance, members := range map[string]int{"": 0, "pod-0": 1} {
		r := newRig(t, 1)
		r.cfg.InstanceID = instance
		r.start(succeed).ready().stop()
		equal(t, "members with the instance ID "+instance, len(r.members(r.cfg.Route.Group)), members)
	}
}

func TestTwelveWorkersShareARouteEvenly(t *testing.T) {
	t.Parallel()
	const partitions, each = 30, 10
	r := newRig(t, partitions)
	r.provision()
	workers := make([]*process, 12)
	for i := range workers {
		workers[i] = r.start(failFirst("twice"))
	}
	awaitEvenShares(partitions, workers...)
	msgs := numbered(each*partitions, partitions)
	for i := range msgs {
		msgs[i].Value = []byte("twice")
	}
	r.send(msgs...)

	for _, p := range workers {
		stages := p.Stats().Stages
		p.awaitEvents(retry.Retried, each*stages[0].Partitions)
		p.awaitEvents(retry.Succeeded, each*stages[1].Partitions)
		equal(t, "calls", len(p.calls()), each*(stages[0].Partitions+stages[1].Partitions))
	}
}
