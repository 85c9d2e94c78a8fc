package wire_test

import (
	"errors"
	"maps"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestCommitted(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	c, group := connect(t, b.Cluster()), b.Unique("group")
	topic, other := b.Topic("orders", 3), b.Topic("other", 3)
	if got := must(c.Committed(t.Context(), group, topic))(t); len(got) != 0 {
		t.Fatalf("a new group has the commits %v", got)
	}
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: topic, Partition: 0, At: 0, LeaderEpoch: -1, Metadata: "first"})
	offsets.Add(kadm.Offset{Topic: topic, Partition: 2, At: 7, LeaderEpoch: -1, Metadata: "third"})
	offsets.Add(kadm.Offset{Topic: other, Partition: 1, At: 9, LeaderEpoch: -1})
	check(t, kadm.NewClient(franz(t, b.Cluster())).CommitAllOffsets(t.Context(), group, offsets))
	want := map[int32]wire.Commit{0: {Offset: 0, Metadata: "first"}, 2: {Offset: 7, Metadata: "third"}}
	if got := must(c.Committed(t.Context(), group, topic))(t); !maps.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestCommittedNeverTakesAnErrorForNoCommit(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	loading := f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.CoordinatorLoadInProgress, Count: 3})
	if must(c.Committed(t.Context(), "g", orders))(t); loading.Hits() != 3 {
		t.Fatalf("gave an answer after %d of 3 refusals", loading.Hits())
	}
	for key, code := range map[kmsg.Key]*kerr.Error{
		kmsg.OffsetFetch: kerr.GroupAuthorizationFailed, kmsg.FindCoordinator: kerr.GroupAuthorizationFailed, kmsg.Metadata: kerr.TopicAuthorizationFailed,
	} {
		fault := f.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: code, Count: -1})
		if _, err := c.Committed(t.Context(), "g", orders); !errors.Is(err, kafka.Error(code.Code)) {
			t.Errorf("%v refused: got %v", key.Name(), err)
		}
		fault.Remove()
	}
}
