package produce_test

import (
	"bytes"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestPartitionFailuresStallEveryWaitingRecordUntilMended(t *testing.T) {
	t.Parallel()
	for _, fault := range []*kerr.Error{kerr.NotEnoughReplicas, kerr.TopicAuthorizationFailed, kerr.UnknownServerError} {
		fake, s := onFake(t, options{})
		failing := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{0}, Err: fault, Count: -1})
		s.send(orders, 0, nil, 1)
		s.awaitStalled(1, 1, kafka.Error(fault.Code))
		s.send(orders, 0, nil, 2)
		s.awaitStalled(2, 3, kafka.Error(fault.Code))
		s.send(orders, 2, nil, 0)
		s.awaitAcked(1)
		failing.Remove()
		s.finish(0, 1, 2)
	}
}

func TestOversizedBatchIsSplitAndTheLimitRemembered(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	s.set(orders, "max.message.bytes", "10000")
	requests, _ := watch(t, fake, nil)
	s.send(orders, 0, noise(1000), upTo(100)...)
	s.finish(upTo(100)...)
	for len(requests) > 0 {
		<-requests
	}
	s.send(orders, 1, noise(1000), upTo(200)[100:]...)
	if s.finish(upTo(200)...); len(s.stalls) > 0 {
		t.Fatalf("stalled: %v", s.stalls)
	}
	for len(requests) > 0 {
		if size := len((<-requests).Topics[0].Partitions[0].Records); size > 10000 {
			t.Fatalf("a later batch had %d bytes", size)
		}
	}
}

// refuse has the broker refuse each batch that holds the bytes.
func refuse(fake *kfake.Cluster, poison []byte) *kfake.FaultHandle {
	return fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidRecord, Count: -1, When: func(r kmsg.Request) bool {
		req, _ := r.(*kmsg.ProduceRequest)
		return bytes.Contains(req.Topics[0].Partitions[0].Records, poison)
	}})
}

func TestRefusedRecordsAreSetAsideAndRetriedEachAlone(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	refuse(fake, []byte("for ever"))
	forNow := refuse(fake, []byte("for now"))
	s.send(orders, 0, nil, 0, 1, 2)
	s.send(orders, 0, []byte("for ever"), 99)
	s.send(orders, 0, []byte("for now"), 6)
	s.send(orders, 0, nil, 3, 4)
	s.awaitStalled(6, 3, kafka.InvalidRecord)
	s.send(orders, 0, nil, 5)
	s.awaitAcked(6)
	forNow.Remove()
	s.awaitAcked(7)
	s.Drop(func(ticket int) bool { return ticket == 99 })
	if s.finish(upTo(7)...); len(s.stalls) != 2 {
		t.Fatalf("stalled: %v", s.stalls)
	}
}

func TestNothingPassesARefusedRecordInAnOrderedTopic(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{Ordered: func(topic string) bool { return topic == orders }})
	refusal := refuse(fake, []byte("poison"))
	s.send(orders, 0, nil, 0)
	s.send(orders, 0, []byte("poison"), 1)
	s.send(orders, 0, nil, 2)
	s.awaitStalled(1, 3, kafka.InvalidRecord)
	equal(t, s.awaitAcked(1), 0)
	refusal.Remove()
	s.awaitAcked(3)

	refuse(fake, []byte("poison"))
	s.send(orders, 0, []byte("poison"), 99)
	s.send(orders, 0, nil, 3)
	s.awaitStalled(99, 1, kafka.InvalidRecord)
	s.Drop(func(ticket int) bool { return ticket == 99 })
	s.finish(0, 1, 2, 3)
}
