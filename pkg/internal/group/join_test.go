package group_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

func (s *scene) startFranz(balancers ...kgo.GroupBalancer) *owner {
	o := s.newOwner(s.topic, false)
	on := func(change func([]int32)) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) { change(partitions[s.topic]) }
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(s.cluster.Brokers...), kgo.DisableClientMetrics(), kgo.FetchMaxWait(50*time.Millisecond),
		kgo.ConsumerGroup(s.group), kgo.ConsumeTopics(s.topic), kgo.Balancers(balancers...),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }),
		kgo.HeartbeatInterval(50*time.Millisecond), kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(on(o.take)), kgo.OnPartitionsRevoked(on(o.give)), kgo.OnPartitionsLost(on(o.give)),
	)
	check(s.t, err)
	o.stop = sync.OnceFunc(client.Close)
	s.t.Cleanup(o.stop)
	return o
}

// startKafkaGo runs the group member that is inside kafka-go's Reader, which shows its assignments.
func (s *scene) startKafkaGo() *owner {
	o := s.newOwner(s.topic, false)
	member, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: s.group, Brokers: s.cluster.Brokers, Topics: []string{s.topic},
		HeartbeatInterval: 50 * time.Millisecond, JoinGroupBackoff: 50 * time.Millisecond,
	})
	check(s.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			generation, err := member.Next(ctx)
			if err != nil {
				o.refused.Store(true)
				continue
			}
			var partitions []int32
			for _, a := range generation.Assignments[s.topic] {
				partitions = append(partitions, int32(a.ID))
			}
			generation.Start(func(ctx context.Context) {
				if ctx.Err() == nil {
					o.take(partitions)
					<-ctx.Done()
					o.give(partitions)
				}
			})
		}
	})
	o.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		check(s.t, member.Close())
	})
	s.t.Cleanup(o.stop)
	return o
}

// The group moves from the other client to ours and back, one member at a time,
// so each side leads in turn and the protocol changes under running members.
func TestRollingMoveThereAndBack(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*scene) *owner{
		"cooperative": func(s *scene) *owner { return s.startFranz(kgo.CooperativeStickyBalancer()) },
		"range":       func(s *scene) *owner { return s.startFranz(kgo.RangeBalancer()) },
		"both, as Java offers them": func(s *scene) *owner {
			return s.startFranz(kgo.RangeBalancer(), kgo.CooperativeStickyBalancer())
		},
		"kafka-go": (*scene).startKafkaGo,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, 12)
			x := start(s)
			s.awaitShares(12, x)
			a := s.start()
			s.awaitShares(6, x, a)
			b := s.start()
			s.awaitShares(4, x, a, b)
			x.stop()
			s.awaitShares(6, a, b)
			s.awaitProtocol("cooperative-sticky")

			x = start(s)
			s.awaitShares(4, x, a, b)
			y := start(s)
			s.awaitShares(3, x, y, a, b)
			a.stop()
			s.awaitShares(4, x, y, b) // a vote would now go the other client's way
			b.stop()
			s.awaitShares(6, x, y)
			s.wantClean(a, b)
		})
	}
}

func TestGroupTurnsEagerUnderASlowDrain(t *testing.T) {
	t.Parallel()
	s := newScene(t, 4)
	w := s.start()
	s.awaitShares(4, w)
	finish := w.slowDrain()
	other := s.startFranz(kgo.RangeBalancer())
	w.awaitDrain()
	check(t, w.Commit(t.Context(), at(1, 0, 1, 2, 3)))

	finish()
	s.awaitShares(2, w, other)
	s.wantClean(w)
}

// The follower is already waiting in the join when the leader goes, so it cannot know who will lead.
func TestLeaderIsReplacedByARangeOnlyClient(t *testing.T) {
	t.Parallel()
	s := newScene(t, 4)
	leader := s.start()
	s.awaitShares(4, leader)
	w := s.start()
	s.awaitShares(2, leader, w)

	finish := leader.slowDrain()
	leader.cancel()
	leader.awaitDrain()
	other := s.startKafkaGo()
	s.await("the follower to let go, or the other client to be refused", func() bool {
		return len(w.partitions()) == 0 || other.refused.Load()
	})
	finish()

	s.awaitShares(2, other, w)
	s.wantClean(leader, w)
}

func TestRangeIsOfferedAgainOnceTheGroupIsOurs(t *testing.T) {
	t.Parallel()
	s := newScene(t, 4)
	other := s.startFranz(kgo.CooperativeStickyBalancer())
	s.awaitShares(4, other)
	w := s.start()
	s.awaitShares(2, other, w)
	other.stop()
	s.awaitShares(4, w)
	s.awaitShares(2, s.startKafkaGo(), w)
	s.wantClean(w)
}

func TestReaderLeads(t *testing.T) {
	t.Parallel()
	s := newScene(t, 2)
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: s.cluster.Brokers, GroupID: s.group, Topic: s.topic,
		HeartbeatInterval: 50 * time.Millisecond, MaxWait: 50 * time.Millisecond, ReadLagInterval: -1,
	})
	t.Cleanup(func() { check(t, reader.Close()) })
	s.awaitProtocol("range")
	w := s.start()
	s.awaitShares(1, w)

	s.broker.Produce(s.topic, kafka.Message{Partition: 0}, kafka.Message{Partition: 1})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	msg, err := reader.FetchMessage(ctx)
	check(t, err)
	if int32(msg.Partition) == w.partitions()[0] {
		t.Errorf("the Reader also reads partition %d", msg.Partition)
	}

	// The Reader does not watch for new partitions, so its follower must.
	s.grow(s.topic, 6)
	s.awaitShares(3, w)
}
