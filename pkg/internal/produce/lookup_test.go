package produce_test

import (
	"testing"

	"github.com/segmentio/kafka-go"
)

func TestMovedLeaderIsFollowedWithoutAStall(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	for ticket := range 10 {
		s.send(orders, 0, nil, ticket)
		s.awaitAcked(ticket + 1)
		check(t, fake.MoveTopicPartition(orders, 0, int32(1-ticket%2)))
	}
	if s.finish(upTo(10)...); len(s.stalls) > 0 {
		t.Fatalf("stalled: %v", s.stalls)
	}
}

func TestRemovedBrokerIsLeftBehind(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	s.send(orders, 1, nil, 0)
	s.awaitAcked(1)
	check(t, fake.RemoveNode(1))
	s.send(orders, 1, nil, 1)
	s.finish(0, 1)
}

func TestModuloIsTakenOnlyWhileThePartitionIsMissing(t *testing.T) {
	t.Parallel()
	b, s, topic := onBroker(t, 2, options{}, nil)
	s.send(topic, 5, nil, upTo(500)...)
	s.finish(upTo(500)...)

	grown, err := s.admin.UpdatePartitions(t.Context(), 6, topic)
	check(t, err)
	check(t, grown.Error())
	s.awaitPartitions(topic, 6)
	s.send(topic, 5, nil, 500)
	s.finish(upTo(501)...)
	stored := b.Await(topic, 501)
	equal(t, keysOf(stored), upTo(501)...)
	equal(t, []int{stored[0].Partition, stored[499].Partition, stored[500].Partition}, 1, 1, 5)
}

func TestMissingTopicStallsUntilItExists(t *testing.T) {
	t.Parallel()
	b, s, other := onBroker(t, 1, options{}, nil)
	topic := b.Unique("late")
	s.send(topic, 3, nil, 1, 2)
	s.awaitStalled(2, 3, kafka.UnknownTopicOrPartition)
	s.send(other, 0, nil, 0)
	s.awaitAcked(1)
	_, err := s.admin.CreateTopic(t.Context(), 2, -1, nil, topic)
	check(t, err)
	s.finish(0, 1, 2)
	equal(t, keysOf(b.Await(topic, 2)), 1, 2)
}

func TestTopicRecreatedWithFewerPartitions(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	s.send(orders, 3, nil, 0)
	s.awaitAcked(1)
	check(t, fake.DeleteTopic(orders))
	s.send(orders, 3, nil, 1)
	s.awaitStalled(1, 1, kafka.UnknownTopicOrPartition)
	check(t, fake.CreateTopic(orders, 2, nil))
	if s.finish(0, 1); fake.PartitionInfo(orders, 1).HighWatermark != 1 {
		t.Fatal("the record is not in partition 1")
	}
}
