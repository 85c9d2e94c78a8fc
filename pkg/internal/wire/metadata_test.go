package wire_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

func TestMetadataDescribesOnlyWhatIsAsked(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	c := connect(t, b.Cluster())
	present, other, absent := b.Topic("present", 3), b.Topic("other", 1), b.Unique("absent")
	topics := must(c.Metadata(t.Context(), present, absent, present))(t)
	if got := topics[present]; len(topics) != 2 || got.Err != nil || len(got.Leaders) != 3 {
		t.Fatalf("got %v", topics)
	}
	if _, err := topics[absent].Leader(0); !errors.Is(err, kafka.UnknownTopicOrPartition) {
		t.Fatalf("the absent topic has the error %v", err)
	}
	if cached, ok := c.Cached(present); !ok || len(cached.Leaders) != 3 {
		t.Fatalf("cached: %v, %v", cached, ok)
	}
	if _, ok := c.Cached(other); ok {
		t.Fatal("a topic that nobody asked for is cached")
	}
}

func TestNeverListsAllTopicsOrCreatesOne(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1, kfake.AllowAutoTopicCreation())
	var listedAll atomic.Bool
	f.ControlKey(kmsg.Metadata.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if m, _ := req.(*kmsg.MetadataRequest); m.Topics == nil {
			listedAll.Store(true)
		}
		return nil, nil, false
	})
	c := f.client()
	must(c.Metadata(t.Context()))(t)
	must(c.Metadata(t.Context(), "absent"))(t)
	if listedAll.Load() || f.TopicInfo("absent") != nil {
		t.Fatalf("listed all: %v; created: %v", listedAll.Load(), f.TopicInfo("absent"))
	}
}

func TestNewBrokerAndLeaderAreUsableAtOnce(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	write(t, c, orders, 0, "a")
	node, _, err := f.AddNode(7, 0)
	check(t, err)
	check(t, f.MoveTopicPartition(orders, 0, node))
	if got := leader(t, c, orders, 0); got != node {
		t.Fatalf("the leader is %d, want %d", got, node)
	}
	write(t, c, orders, 0, "b")
}

func TestMetadataPassesOverStalledAndDeadBrokers(t *testing.T) {
	t.Parallel()
	for healthy := range 3 { // one of these rounds stalls the broker that answered first
		f := newFake(t, 3)
		dead := newFake(t, 1)
		addresses := append(f.ListenAddrs(), dead.ListenAddrs()...)
		dead.silence(addresses[3])
		c := connect(t, topology.Cluster{Brokers: addresses}).With(wire.Limits{Request: time.Hour, Hedge: 20 * time.Millisecond})
		must(c.Metadata(t.Context(), orders))(t)
		f.silence(addresses[(healthy+1)%3])
		f.silence(addresses[(healthy+2)%3])
		if got := must(c.Metadata(t.Context(), orders))(t); len(got[orders].Leaders) != 4 {
			t.Fatalf("got %v", got)
		}
	}
}

func TestUnreachableClusterIsNamed(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c, address := f.client(), f.ListenAddrs()[0]
	f.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		return nil, errors.New("hang up"), true
	})
	if _, err := c.ListOffsets(t.Context(), orders, nil, wire.Latest); err == nil || !strings.Contains(err.Error(), address) {
		t.Fatalf("got %v, want an error that names %s", err, address)
	}
}

func TestRecentRefreshesAllWatchedTopicsTogether(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	must(c.Recent(t.Context(), orders, time.Hour))(t)
	if got := must(c.Recent(t.Context(), "late", time.Hour))(t); got.Err == nil {
		t.Fatalf("got %v for a topic that does not exist yet", got)
	}
	check(t, f.CreateTopic("late", 2, nil))
	requests := f.count(kmsg.Metadata)
	must(c.Recent(t.Context(), orders, 0))(t)
	if got := must(c.Recent(t.Context(), "late", time.Hour))(t); len(got.Leaders) != 2 || requests.Load() != 1 {
		t.Fatalf("got %v after %d requests, want two partitions after one", got, requests.Load())
	}
}
