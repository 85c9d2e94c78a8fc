package produce_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/produce"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

// subject is a producer whose tickets are numbers, with a log of its callbacks.
type subject struct {
	*produce.Producer[int]
	t      *testing.T
	client *wire.Client
	admin  *kadm.Client

	mu      sync.Mutex
	acked   []int
	offsets map[int]int64
	stalls  map[int][]error
}

func newSubject(t *testing.T, cluster topology.Cluster, options produce.Options[int]) *subject {
	t.Helper()
	franz, err := kgo.NewClient(kgo.SeedBrokers(cluster.Brokers...), kgo.MetadataMinAge(10*time.Millisecond))
	check(t, err)
	s := &subject{t: t, client: wire.New(cluster), admin: kadm.NewClient(franz), offsets: map[int]int64{}, stalls: map[int][]error{}}
	options.Acked = func(tickets []int, first int64) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for i, ticket := range tickets {
			if _, twice := s.offsets[ticket]; twice {
				t.Errorf("ticket %d was acknowledged twice", ticket)
			}
			s.acked, s.offsets[ticket] = append(s.acked, ticket), first+int64(i)
		}
	}
	options.Stalled = func(tickets []int, _ string, err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, ticket := range tickets {
			s.stalls[ticket] = append(s.stalls[ticket], err)
		}
	}
	s.Producer = produce.New(s.client, options)
	t.Cleanup(func() { s.Close(); s.client.Close(); franz.Close() })
	return s
}

// onBroker returns a subject and a new topic with the given settings, on a broker that may be real.
func onBroker(t *testing.T, partitions int32, options produce.Options[int], settings map[string]string) (*retrytest.Broker, *subject, string) {
	t.Helper()
	b := retrytest.NewBroker(t)
	s, topic := newSubject(t, b.Cluster(), options), b.Unique("orders")
	configs := map[string]*string{}
	for name, value := range settings {
		configs[name] = &value
	}
	_, err := s.admin.CreateTopic(t.Context(), partitions, -1, configs, topic)
	check(t, err)
	s.awaitPartitions(topic, int(partitions))
	return b, s, topic
}

// orders is the topic of onFake: four partitions, the even ones led by node 0 and the odd ones by node 1.
const orders = "orders"

func onFake(t *testing.T, options produce.Options[int]) (*kfake.Cluster, *subject) {
	t.Helper()
	fake, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(4, orders))
	check(t, err)
	t.Cleanup(fake.Close)
	for p := range int32(4) {
		check(t, fake.MoveTopicPartition(orders, p, p%2))
	}
	return fake, newSubject(t, topology.Cluster{Brokers: fake.ListenAddrs()}, options)
}

// watch passes on each produce request as it arrives. The broker answers those that held picks only after release.
func watch(t *testing.T, fake *kfake.Cluster, held func(*kmsg.ProduceRequest) bool) (requests chan *kmsg.ProduceRequest, release func()) {
	requests = make(chan *kmsg.ProduceRequest, 1000)
	released := make(chan struct{})
	fake.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		req, _ := r.(*kmsg.ProduceRequest)
		requests <- req
		if held != nil && held(req) {
			fake.SleepControl(func() { <-released })
		}
		return nil, nil, false
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return requests, release
}

func all(*kmsg.ProduceRequest) bool { return true }

// send sends, for each ticket, a record that has the ticket as its key.
func (s *subject) send(topic string, partition int32, value []byte, tickets ...int) {
	for _, ticket := range tickets {
		s.Send(topic, partition, batch.Record{Key: []byte(strconv.Itoa(ticket)), Value: value}, ticket)
	}
}

// await waits until holds, which may read the logs, is true.
func (s *subject) await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		s.mu.Lock()
		done, acked, stalled := holds(), len(s.acked), len(s.stalls)
		s.mu.Unlock()
		if done {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("never saw %s: %d acknowledged, %d stalled", what, acked, stalled)
		}
	}
}

func (s *subject) awaitPartitions(topic string, n int) {
	s.t.Helper()
	s.await("the partitions", func() bool {
		ends, err := s.admin.ListEndOffsets(s.t.Context(), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) == n
	})
}

// awaitAcked waits for at least n acknowledgements and returns all so far, in order.
func (s *subject) awaitAcked(n int) (acked []int) {
	s.t.Helper()
	s.await(strconv.Itoa(n)+" acknowledgements", func() bool {
		acked = slices.Clone(s.acked)
		return len(acked) >= n
	})
	return acked
}

// awaitStalled waits until the ticket has been reported n times with the cause.
func (s *subject) awaitStalled(ticket, n int, cause error) {
	s.t.Helper()
	s.await("a stall with "+cause.Error(), func() bool {
		return len(slices.DeleteFunc(slices.Clone(s.stalls[ticket]), func(err error) bool { return !errors.Is(err, cause) })) >= n
	})
}

// finish waits until the producer is idle, and checks what it has acknowledged, in order.
func (s *subject) finish(want ...int) {
	s.t.Helper()
	s.await("an idle producer", s.Idle)
	equal(s.t, s.awaitAcked(0), want...)
}

func (s *subject) set(topic, name, value string) {
	s.t.Helper()
	altered, err := s.admin.AlterTopicConfigs(s.t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic)
	check(s.t, err)
	check(s.t, altered[0].Err)
}

func keysOf(stored []kafka.Message) (keys []int) {
	for _, m := range stored {
		key, _ := strconv.Atoi(string(m.Key))
		keys = append(keys, key)
	}
	return keys
}

// upTo returns the numbers from 0 to n-1.
func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

// noise returns bytes that do not compress.
func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got[:min(len(got), 50)], want[:min(len(want), 50)])
	}
}
