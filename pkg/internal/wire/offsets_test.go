package wire_test

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestListOffsets(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	c, topic, now := connect(t, b.Cluster()), b.Topic("orders", 2), time.Now()
	b.Produce(topic, kafka.Message{Time: now.Add(-time.Minute)})
	b.Produce(topic, kafka.Message{Time: now})
	for _, tc := range []struct {
		partitions []int32
		at         int64
		want       map[int32]int64
	}{
		{nil, wire.Earliest, map[int32]int64{0: 0, 1: 0}},
		{nil, wire.Latest, map[int32]int64{0: 2, 1: 0}},
		{[]int32{1}, wire.Latest, map[int32]int64{1: 0}},
		{[]int32{}, wire.Latest, map[int32]int64{}},
		{nil, now.UnixMilli() - 1000, map[int32]int64{0: 1, 1: -1}},
	} {
		if got := must(c.ListOffsets(t.Context(), topic, tc.partitions, tc.at))(t); !maps.Equal(got, tc.want) {
			t.Errorf("partitions %v at %d: got %v, want %v", tc.partitions, tc.at, got, tc.want)
		}
	}
	for name, partitions := range map[string][]int32{b.Unique("absent"): nil, topic: {2}} {
		if _, err := c.ListOffsets(t.Context(), name, partitions, wire.Latest); !errors.Is(err, kafka.UnknownTopicOrPartition) {
			t.Errorf("%s %v: got %v", name, partitions, err)
		}
	}
}

func TestListOffsetsAsksEachLeaderOnceAndFollowsIt(t *testing.T) {
	t.Parallel()
	f := newFake(t, 3, kfake.SeedTopics(48, "wide"))
	c := f.client()
	requests := f.count(kmsg.ListOffsets)
	if got := must(c.ListOffsets(t.Context(), "wide", nil, wire.Latest))(t); len(got) != 48 || requests.Load() > 3 {
		t.Fatalf("%d offsets in %d requests", len(got), requests.Load())
	}
	write(t, c, "wide", 5, "a")
	check(t, f.MoveTopicPartition("wide", 5, (f.LeaderFor("wide", 5)+1)%3))
	if got := must(c.ListOffsets(t.Context(), "wide", []int32{5}, wire.Latest))(t); got[5] != 1 {
		t.Fatalf("got %v", got)
	}
}
