package produce_test

import (
	"slices"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func partitionsOf(req *kmsg.ProduceRequest) (partitions []int) {
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			partitions = append(partitions, int(p.Partition))
		}
	}
	slices.Sort(partitions)
	return partitions
}

func TestRequestsGrowWithBrokersNotPartitions(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	check(t, fake.CreateTopic("wide", 1000, nil))
	requests, release := watch(t, fake, all)
	for p := range 1000 {
		s.send("wide", int32(p), nil, p)
	}
	<-requests
	release()
	s.awaitAcked(1000)
	if n := len(requests); n > 30 {
		t.Fatalf("1000 partitions on 2 brokers took %d requests", n)
	}
}

func TestBatchesFillWhileOneIsInFlightUpTo384KiB(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	requests, release := watch(t, fake, all)
	s.send(orders, 0, nil, 0)
	<-requests
	s.send(orders, 0, noise(1000), upTo(2501)[1:]...)
	release()
	s.finish(upTo(2501)...)
	if n := len(requests); n != 7 {
		t.Fatalf("2.5 MB took %d requests", n)
	}
	for range 7 {
		if size := len((<-requests).Topics[0].Partitions[0].Records); size > 384<<10 {
			t.Errorf("a batch has %d bytes", size)
		}
	}
}

func TestUnansweredRequestHoldsOnlyItsOwnPartitions(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	requests, release := watch(t, fake, func(req *kmsg.ProduceRequest) bool { return partitionsOf(req)[0] == 0 })
	s.send(orders, 0, nil, 0)
	<-requests
	s.send(orders, 0, nil, 1)
	s.send(orders, 1, nil, 2) // on another broker
	s.awaitAcked(1)
	s.send(orders, 2, nil, 3) // on the same
	s.awaitAcked(2)
	release()
	if s.finish(2, 3, 0, 1); len(s.stalls) > 0 {
		t.Fatalf("the others went on only after a timeout: %v", s.stalls)
	}
}

func TestLaggingPartitionGetsMoreTime(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut})
	requests, _ := watch(t, fake, nil)
	s.send(orders, 0, nil, 0)
	s.awaitStalled(0, 1, kafka.RequestTimedOut)
	s.finish(0)
	if first, again := <-requests, <-requests; first.TimeoutMillis >= again.TimeoutMillis {
		t.Fatalf("timeouts of %d and %d ms", first.TimeoutMillis, again.TimeoutMillis)
	}
}
