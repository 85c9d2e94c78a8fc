package wire_test

import (
	"encoding/binary"
	"errors"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestExchangeShowsTheErrorThatKafkaGoHides(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	c, group := connect(t, b.Cluster()), b.Unique("group")
	must(c.Committed(t.Context(), group, b.Unique("absent")))(t) // waits for a coordinator
	node := must(c.Coordinator(t.Context(), group))(t)
	body, version, err := c.Exchange(t.Context(), node, &heartbeat.Request{GroupID: group, MemberID: "stranger"}, 3)
	if err != nil || version != 3 || len(body) != 6 {
		t.Fatalf("got %x, v%d, %v", body, version, err)
	}
	if code := kafka.Error(binary.BigEndian.Uint16(body[4:])); code != kafka.UnknownMemberId && code != kafka.GroupIdNotFound {
		t.Fatalf("got %v", code)
	}
}

func TestDoNamesAnUnknownNode(t *testing.T) {
	t.Parallel()
	if _, err := newFake(t, 1).client().Do(t.Context(), 42, &metadata.Request{}); !errors.Is(err, kafka.BrokerNotAvailable) {
		t.Fatalf("got %v", err)
	}
}

func TestJoinMayTakeItsRebalanceTimeout(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	const limit = 2 * time.Second
	f.ControlKey(kmsg.JoinGroup.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.SleepControl(func() { time.Sleep(limit + limit/4) })
		return req.ResponseKind(), nil, true
	})
	must(f.client().With(wire.Limits{Request: limit}).Do(t.Context(), 0, &joingroup.Request{GroupID: "g", RebalanceTimeoutMS: 60_000}))(t)
}

func TestDoObeysThrottle(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	const pause = 200 * time.Millisecond
	f.ControlKey(kmsg.FindCoordinator.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		res, _ := req.ResponseKind().(*kmsg.FindCoordinatorResponse)
		res.ThrottleMillis, res.ErrorCode = int32(pause.Milliseconds()), int16(kafka.GroupCoordinatorNotAvailable)
		return res, nil, true
	})
	start := time.Now()
	if _, err := c.Coordinator(t.Context(), "g"); !errors.Is(err, kafka.GroupCoordinatorNotAvailable) {
		t.Fatalf("got %v", err)
	}
	must(c.Coordinator(t.Context(), "g"))(t)
	if took := time.Since(start); took < pause {
		t.Fatalf("asked again after %v", took)
	}
}
