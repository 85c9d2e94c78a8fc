package group_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/group"
)

func TestStoppingCommitsAndLeaves(t *testing.T) {
	t.Parallel()
	s := newScene(t, 3)
	w := s.start()
	s.awaitShares(3, w)
	w.stop()

	check(t, w.err)
	s.wantCommitted(42, 0, 1, 2)
	if g := s.describe(); len(g.Members) != 0 {
		t.Errorf("the group still has %v", g.Members)
	}
}

// With kafka-go's own Heartbeat, the first member would never notice the second.
func TestUntouchedPartitionsKeepRunningAndCommitting(t *testing.T) {
	t.Parallel()
	s := newScene(t, 4)
	a := s.start()
	s.awaitShares(4, a)

	stop, result := make(chan struct{}), make(chan error, 1)
	go func() {
		for offset := int64(0); ; offset++ {
			select {
			case <-stop:
				close(result)
				return
			case <-time.After(time.Millisecond):
			}
			if err := a.Commit(t.Context(), at(offset, 0, 1)); err != nil {
				result <- err
				return
			}
		}
	}()
	b := s.start()
	s.awaitShares(2, a, b)
	b.stop()
	s.awaitShares(4, a)
	close(stop)

	check(t, <-result)
	s.wantClean(a, b)
	if n := a.revoked.Load(); n != 2 {
		t.Errorf("%d partitions were revoked, want only the 2 that moved", n)
	}
}

func TestTwelveWorkersShareEvenlyThroughARollingRestart(t *testing.T) {
	t.Parallel()
	s := newScene(t, 24)
	workers, holders := make([]*worker, 12), make([]holder, 12)
	for i := range workers {
		workers[i] = s.start()
		holders[i] = workers[i]
	}
	s.awaitShares(2, holders...)
	for i, old := range workers {
		old.stop()
		s.wantClean(old)
		workers[i] = s.start()
		holders[i] = workers[i]
	}
	s.awaitShares(2, holders...)
	s.wantClean(workers...)
}

func TestHeartbeatsGoOnThroughALongDrain(t *testing.T) {
	t.Parallel()
	var cfg group.Config
	shortSession(&cfg)
	s := newScene(t, 2)
	w := s.start(shortSession)
	s.awaitShares(2, w)

	finish := w.slowDrain()
	w.cancel()
	w.awaitDrain()
	time.AfterFunc(cfg.SessionTimeout*5/4, finish)
	w.wait()

	s.wantClean(w)
	s.wantCommitted(42, 0, 1)
}

func TestStoppingDoesNotWaitForAPendingJoin(t *testing.T) {
	t.Parallel()
	s := newScene(t, 6)
	a, b := s.start(), s.start()
	s.awaitShares(3, a, b)
	finish := a.slowDrain()
	c := s.start()
	s.awaitShares(2, b)
	s.await("the join that a holds up", func() bool { return s.describe().State == "PreparingRebalance" })

	kept := b.partitions()
	b.stop()
	s.wantCommitted(42, kept...)

	finish()
	s.awaitShares(3, a, c)
	s.wantClean(a, b, c)
}

// Between JoinGroup and SyncGroup the broker refuses commits, so the member has to see the sync through.
func TestStoppingHalfwayThroughAJoinStillCommits(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 2)
	w := s.start()
	s.awaitShares(2, w)
	syncs, release := s.hold(kmsg.SyncGroup)
	s.failSync(kafka.NotCoordinatorForGroup) // once released, so that it takes a second join too
	commits := s.count(kmsg.OffsetCommit)
	s.grow(s.topic, 3)
	s.await("the sync", func() bool { return syncs.Load() > 0 })

	w.cancel()
	s.await("a refused commit's retry", func() bool { return commits.Load() > 1 })
	release()
	w.wait()

	s.wantClean(w)
	s.wantCommitted(42, 0, 1)
}

func TestStoppingCommitsThoughTheLeaderNeverSyncs(t *testing.T) {
	t.Parallel()
	s := newScene(t, 2)
	// The leader is a bare static member of no topic, which stops after its second join.
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.InstanceID, join.ProtocolType = s.group, new("leader"), "consumer"
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = 90_000, 90_000
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "cooperative-sticky", Metadata: new(kmsg.ConsumerMemberMetadata).AppendTo(nil)}}
	rejoin := func() *kmsg.JoinGroupResponse {
		res, err := join.RequestWith(t.Context(), s.client)
		check(t, err)
		join.MemberID = res.MemberID
		return res
	}
	rejoin()
	w := s.start()
	s.await("the second member", func() bool { return len(s.describe().Members) == 2 })
	res := rejoin()
	sync := &kmsg.SyncGroupRequest{
		Group: s.group, Generation: res.Generation, MemberID: res.MemberID, InstanceID: join.InstanceID,
		ProtocolType: res.ProtocolType, Protocol: res.Protocol,
	}
	all := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: s.topic, Partitions: []int32{0, 1}}}}
	for _, m := range res.Members {
		sync.GroupAssignment = append(sync.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: m.MemberID, MemberAssignment: all.AppendTo(nil)})
	}
	_, err := sync.RequestWith(t.Context(), s.client)
	check(t, err)
	s.awaitShares(2, w)
	rejoin()

	w.stop()
	s.wantClean(w)
	s.wantCommitted(42, 0, 1)
}

func TestStoppingWhileTheClusterIsDown(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 2)
	member := s.start()
	s.awaitShares(2, member)
	s.fake.Close()
	outsider := s.start()
	s.await("a failed join", func() bool { return outsider.failure.Load() != nil })

	for _, w := range []*worker{member, outsider} {
		w.stop()
		check(t, w.err)
	}
	if member.commitErr.Load() == nil {
		t.Error("the last commit claimed to succeed")
	}
}

func TestEvictionDuringADrain(t *testing.T) {
	t.Parallel()
	s := newScene(t, 2)
	a := s.start()
	s.awaitShares(2, a)
	finish := a.slowDrain()
	b := s.start()
	a.awaitDrain()

	b.stop()
	s.evict()
	s.await("Lost beside Revoked", func() bool { return a.lost.Load() == 2 })
	finish()
	s.awaitShares(2, a)

	if err := a.commitErr.Load(); err == nil || !errors.Is(*err, group.ErrNotOwned) {
		t.Errorf("the drain's commit returned %v", err)
	}
	if got := s.committed(); len(got) > 0 {
		t.Errorf("committed %v", got)
	}
}

func TestStaticMemberRestartsWithoutARebalance(t *testing.T) {
	t.Parallel()
	s := newScene(t, 4)
	w := s.start(asInstance("a"))
	s.awaitShares(4, w)
	generation := w.Generation()

	w.stop()
	s.wantCommitted(42, 0, 1, 2, 3)
	if g := s.describe(); len(g.Members) != 1 {
		t.Errorf("the group has %v, want the member still", g.Members)
	}
	w = s.start(asInstance("a"))
	s.awaitShares(4, w)
	if got := w.Generation(); got != generation {
		t.Errorf("the generation went from %d to %d", generation, got)
	}
}

func TestStaticMemberRestartsOnAnotherTopic(t *testing.T) {
	t.Parallel()
	s := newScene(t, 2)
	w := s.start(asInstance("a"))
	s.awaitShares(2, w)
	w.stop()
	s.awaitShares(3, s.start(asInstance("a"), onTopic(s.broker.Topic("payments", 3))))
}

func TestStaticMemberStoppedWhileHandingOver(t *testing.T) {
	t.Parallel()
	s := newScene(t, 4)
	a := s.start(asInstance("a"))
	s.awaitShares(4, a)
	finish := a.slowDrain()
	b := s.start()
	a.awaitDrain()
	a.cancel()
	finish()
	a.wait()
	s.awaitShares(2, s.start(asInstance("a")), b)
}

func TestDuplicateInstanceIDEndsRun(t *testing.T) {
	t.Parallel()
	s := newScene(t, 2)
	s.twins = true // the broker hands partitions to one before it tells the other
	first := s.start(asInstance("a"))
	s.awaitShares(2, first)
	second := s.start(asInstance("a"))
	first.wait()

	if !errors.Is(first.err, kafka.FencedInstanceID) || len(first.partitions()) > 0 {
		t.Errorf("Run returned %v and kept %v", first.err, first.partitions())
	}
	s.await("the second process's assignment", func() bool { return slices.Equal(second.partitions(), []int32{0, 1}) })
}

func TestStaticMemberOutlivesBeingFencedByNobody(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 2)
	w := s.start(asInstance("a"))
	s.awaitShares(2, w)
	s.fake.ControlKey(kmsg.Heartbeat.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.HeartbeatResponse{Version: req.GetVersion(), ErrorCode: int16(kafka.FencedInstanceID)}, nil, true
	})
	s.await("the loss", func() bool { return w.lost.Load() == 2 })
	s.awaitShares(2, w)
}
