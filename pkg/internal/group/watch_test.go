package group_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (s *scene) grow(topic string, partitions int) {
	s.t.Helper()
	res, err := s.admin.UpdatePartitions(s.t.Context(), partitions, topic)
	check(s.t, err)
	check(s.t, res.Error())
}

func TestMembersFollowTheirOwnTopics(t *testing.T) {
	t.Parallel()
	s := newScene(t, 4)
	payments, missing := s.broker.Topic("payments", 3), s.broker.Unique("missing")
	leader := s.start(onTopic(missing))
	s.await("the first join", func() bool { return leader.joins.Load() > 0 })
	a, b, c := s.start(), s.start(), s.start(onTopic(payments))
	s.awaitShares(2, a, b)
	s.awaitShares(3, c)

	s.grow(payments, 5)
	s.awaitShares(5, c)
	_, err := s.admin.CreateTopic(t.Context(), 2, -1, nil, missing)
	check(t, err)
	s.awaitShares(2, leader, a, b)
	s.wantClean(leader, a, b, c)
}

func TestTopicVanishesAndReturns(t *testing.T) {
	t.Parallel()
	s := newScene(t, 3)
	w := s.start()
	s.awaitShares(3, w)
	_, err := s.admin.DeleteTopic(t.Context(), s.topic)
	check(t, err)
	s.awaitShares(0, w)
	_, err = s.admin.CreateTopic(t.Context(), 2, -1, nil, s.topic)
	check(t, err)
	s.awaitShares(2, w)
}

func TestMissingTopicIsNotCreatedAndCausesNoRebalances(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 1, kfake.AllowAutoTopicCreation())
	heartbeats := s.count(kmsg.Heartbeat)
	w := s.start(onTopic("missing"))
	s.await("heartbeats", func() bool { return heartbeats.Load() >= 8 })
	if topic, joins := s.fake.TopicInfo("missing"), w.joins.Load(); topic != nil || joins != 1 {
		t.Errorf("the topic is %v after %d joins", topic, joins)
	}
}

func TestGrowthBetweenAssignmentAndSyncIsNoticed(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 2)
	syncs, release := s.hold(kmsg.SyncGroup)
	w := s.start()
	s.await("the sync", func() bool { return syncs.Load() > 0 })
	s.grow(s.topic, 5)
	release()
	s.awaitShares(5, w)
}
