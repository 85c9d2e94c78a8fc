package produce_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/produce"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

type options = produce.Options[int]

func TestBytesAreKept(t *testing.T) {
	t.Parallel()
	b, s, topic := onBroker(t, 3, options{}, nil)
	start := time.Now().Truncate(time.Millisecond)
	r := batch.Record{Time: start.UnixMilli() - 5000, Key: []byte("key"), Value: []byte{}}
	r.Headers.Add("h", nil)
	r.Headers.Add("h", []byte{})
	s.Send(topic, 2, r, 0)
	clear(r.Key)
	clear(r.Headers.Bytes)
	s.Send(topic, 2, batch.Record{}, 1)
	s.finish(0, 1)

	stored := b.Await(topic, 2)
	if m := stored[0]; m.Partition != 2 || m.Time.UnixMilli() != r.Time || string(m.Key) != "key" || m.Value == nil ||
		!reflect.DeepEqual(m.Headers, []kafka.Header{{Key: "h"}, {Key: "h", Value: []byte{}}}) {
		t.Errorf("stored %+v", m)
	}
	if m := stored[1]; m.Key != nil || m.Value != nil || m.Time.Before(start) {
		t.Errorf("stored %+v", m)
	}
}

func TestConcurrentSendersKeepOrderAndLearnOffsets(t *testing.T) {
	t.Parallel()
	const partitions, each = 6, 3000
	b, s, topic := onBroker(t, partitions, options{}, nil)
	var senders sync.WaitGroup
	for p := range partitions {
		senders.Go(func() {
			for i := range each {
				s.send(topic, int32(p), make([]byte, i%900), p*each+i)
			}
		})
	}
	senders.Wait()
	s.awaitAcked(partitions * each)
	stored := b.Await(topic, partitions*each)
	equal(t, keysOf(stored), upTo(partitions*each)...)
	for ticket, m := range stored {
		if s.offsets[ticket] != m.Offset || len(m.Value) != ticket%each%900 {
			t.Fatalf("ticket %d: acknowledged at %d, stored at %d with %d bytes", ticket, s.offsets[ticket], m.Offset, len(m.Value))
		}
	}
}

func TestAckedMaySend(t *testing.T) {
	t.Parallel()
	_, s := onFake(t, options{})
	done := make(chan int64)
	var p *produce.Producer[int]
	p = produce.New(s.client, options{Acked: func(tickets []int, offset int64) {
		if tickets[0] == 20 {
			done <- offset
		} else {
			p.Send(orders, 0, batch.Record{}, tickets[0]+1)
		}
	}})
	defer p.Close()
	p.Send(orders, 0, batch.Record{}, 0)
	if offset := <-done; offset != 20 {
		t.Fatalf("the last record is at %d", offset)
	}
}

func TestDropTakesRecordsOutOfWaitingAndFailedBatches(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas})
	requests, release := watch(t, fake, all)
	s.send(orders, 0, nil, 0, 1, 2)
	<-requests
	s.send(orders, 0, nil, 3, 4, 5)
	s.Drop(func(ticket int) bool { return ticket%2 == 0 })
	s.send(orders, 0, nil, 6)
	release()
	s.finish(1, 3, 5, 6)
	if n := fake.PartitionInfo(orders, 0).HighWatermark; n != 4 || len(s.stalls[0]) > 0 {
		t.Fatalf("%d records are stored, and a dropped one stalled with %v", n, s.stalls[0])
	}
}

func TestCloseAbandonsARequestInFlight(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	requests, release := watch(t, fake, all)
	s.send(orders, 0, nil, 0)
	s.send("absent", 0, nil, 1)
	<-requests
	s.Close()
	release()
	s.send(orders, 0, nil, 2)
	s.Drop(func(int) bool { return true })
	if s.finish(); len(s.stalls[0]) > 0 {
		t.Fatalf("closing was reported as %v", s.stalls[0])
	}
}

func TestWhatIsAcknowledgedIsStoredWhateverFails(t *testing.T) {
	t.Parallel()
	const records = 4000
	fake, s := onFake(t, options{Ordered: func(string) bool { return true }})
	faults := []*kerr.Error{
		kerr.NotLeaderForPartition, kerr.RequestTimedOut, kerr.NotEnoughReplicasAfterAppend, kerr.MessageTooLarge, kerr.InvalidRecord, kerr.UnknownServerError, nil,
	}
	random := rand.New(rand.NewPCG(1, 2))
	dropped := func(ticket int) bool { return ticket%97 == 0 }
	for ticket := range records {
		s.send(orders, int32(ticket%4), noise(random.IntN(300)), ticket)
		if ticket%100 != 99 {
			continue
		}
		if fault := faults[random.IntN(len(faults))]; fault != nil {
			fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: fault})
		} else {
			fake.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, fmt.Errorf("hang up"), true })
		}
		fake.ShufflePartitionLeaders()
		s.Drop(dropped)
		s.awaitAcked(ticket - 200)
	}
	s.await("an idle producer", s.Idle)

	for p := range 4 {
		stored := map[int64]string{}
		check(t, s.client.Scan(t.Context(), orders, int32(p), 0, 100*records, func(block *batch.Block) error {
			for i := range block.Len() {
				stored[block.Offset(i)] = string(block.Key(i))
			}
			return nil
		}))
		for ticket := p; ticket < records; ticket += 4 {
			if offset, acked := s.offsets[ticket]; acked && stored[offset] != strconv.Itoa(ticket) || !acked && !dropped(ticket) {
				t.Fatalf("ticket %d: acknowledged %v at %d, where %q is", ticket, acked, offset, stored[offset])
			}
		}
		if !slices.IsSorted(slices.DeleteFunc(slices.Clone(s.acked), func(ticket int) bool { return ticket%4 != p })) {
			t.Errorf("partition %d was acknowledged out of order", p)
		}
	}
}

// BenchmarkSend counts the embedded broker's time and allocations too, unless a real one is set.
func BenchmarkSend(b *testing.B) {
	const partitions, run = 12, 1000
	broker := retrytest.NewBroker(b)
	topic, client := broker.Topic("send", partitions), wire.New(broker.Cluster())
	defer client.Close()
	window := make(chan struct{}, 50) // runs not yet acknowledged
	p := produce.New(client, produce.Options[bool]{Acked: func(endsRun []bool, _ int64) {
		for _, ends := range endsRun {
			if ends {
				<-window
			}
		}
	}})
	defer p.Close()
	r := batch.Record{Time: time.Now().UnixMilli(), Key: noise(16), Value: noise(200)}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		endsRun := i%run == run-1
		if endsRun {
			window <- struct{}{}
		}
		p.Send(topic, int32(i/run%partitions), r, endsRun)
	}
}
