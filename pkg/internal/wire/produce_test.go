package wire_test

import (
	"errors"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestProduceAnswersByPartition(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	c := connect(t, b.Cluster())
	topic := b.Topic("orders", 1)
	write(t, c, topic, 0, "a", "b")
	got := must(c.Produce(t.Context(), leader(t, c, topic, 0), time.Minute, []wire.ProducePartition{
		{Topic: b.Unique("absent"), Batch: encode(t, "x")}, {Topic: topic, Batch: encode(t, "c")},
	}))(t)
	if !errors.Is(got[0].Err, kafka.UnknownTopicOrPartition) || got[1] != (wire.Produced{Offset: 2}) {
		t.Fatalf("got %+v", got)
	}
	if stored := b.Await(topic, 3); string(stored[2].Value) != "c" {
		t.Fatalf("stored %+v", stored)
	}
}

func TestProduceAsksForAllReplicasAndTakesSilenceForFailure(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	f.ControlKey(kmsg.Produce.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if p, _ := req.(*kmsg.ProduceRequest); p.Acks != -1 || p.TimeoutMillis != 7000 {
			t.Errorf("acks %d, timeout %d ms", p.Acks, p.TimeoutMillis)
		}
		return req.ResponseKind(), nil, true
	})
	got := must(f.client().Produce(t.Context(), 0, 7*time.Second, []wire.ProducePartition{{Topic: orders, Batch: encode(t, "a")}}))(t)
	if got[0].Err == nil {
		t.Fatal("a partition that the response leaves out counts as stored")
	}
}
