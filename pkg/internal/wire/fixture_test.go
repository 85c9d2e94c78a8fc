package wire_test

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// orders is the topic that every fake has, with four partitions.
const orders = "orders"

// fake is an embedded cluster whose side of each connection a test can watch, silence or cut.
type fake struct {
	*kfake.Cluster
	t *testing.T

	mu       sync.Mutex
	sockets  []*socket
	silenced []string // addresses whose new connections never answer
}

func newFake(t *testing.T, brokers int, opts ...kfake.Opt) *fake {
	t.Helper()
	f := &fake{t: t}
	listen := func(network, address string) (net.Listener, error) {
		l, err := new(net.ListenConfig).Listen(t.Context(), network, address)
		return listener{l, f}, err
	}
	f.Cluster = must(kfake.NewCluster(append(opts, kfake.NumBrokers(brokers), kfake.SeedTopics(4, orders), kfake.ListenFn(listen))...))(t)
	t.Cleanup(f.Close)
	return f
}

func (f *fake) client() *wire.Client { return connect(f.t, topology.Cluster{Brokers: f.ListenAddrs()}) }

// count counts the requests of one kind from now on.
func (f *fake) count(key kmsg.Key) *atomic.Int64 {
	n := new(atomic.Int64)
	f.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		n.Add(1)
		return nil, nil, false
	})
	return n
}

// hold keeps the next n requests of one kind unanswered until release is called, and signals each arrival.
func (f *fake) hold(key kmsg.Key, n int) (arrived <-chan struct{}, release func()) {
	arrivals, released := make(chan struct{}, n), make(chan struct{})
	f.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if n > 0 {
			n--
			arrivals <- struct{}{}
			f.SleepControl(func() { <-released })
		}
		return nil, nil, false
	})
	release = sync.OnceFunc(func() { close(released) })
	f.t.Cleanup(release)
	return arrivals, release
}

func (f *fake) open() []*socket {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.sockets), func(s *socket) bool { return s.ended.Load() })
}

func (f *fake) silence(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.silenced = append(f.silenced, address)
	for _, s := range f.sockets {
		s.mute.CompareAndSwap(false, s.LocalAddr().String() == address)
	}
}

type listener struct {
	net.Listener
	fake *fake
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: conn}
	l.fake.mu.Lock()
	defer l.fake.mu.Unlock()
	s.mute.Store(slices.Contains(l.fake.silenced, l.Addr().String()))
	l.fake.sockets = append(l.fake.sockets, s)
	return s, nil
}

type socket struct {
	net.Conn
	mute, ended atomic.Bool
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if err != nil {
		s.ended.Store(true)
	}
	return n, err
}

func (s *socket) Close() error {
	s.ended.Store(true)
	return s.Conn.Close()
}

func (s *socket) Write(p []byte) (int, error) {
	if s.mute.Load() {
		return len(p), nil
	}
	return s.Conn.Write(p)
}

func connect(t testing.TB, cluster topology.Cluster) *wire.Client {
	c := wire.New(cluster)
	t.Cleanup(c.Close)
	return c
}

func franz(t testing.TB, cluster topology.Cluster, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	c := must(kgo.NewClient(append(opts, kgo.SeedBrokers(cluster.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))...))(t)
	t.Cleanup(c.Close)
	return c
}

func must[V any](v V, err error) func(testing.TB) V {
	return func(t testing.TB) V {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

func leader(t testing.TB, c *wire.Client, topic string, partition int32) int32 {
	t.Helper()
	return must(must(c.Metadata(t.Context(), topic))(t)[topic].Leader(partition))(t)
}

func encode(t testing.TB, values ...string) []byte {
	t.Helper()
	var b batch.Builder
	for _, v := range values {
		b.Add(batch.Record{Time: time.Now().UnixMilli(), Value: []byte(v)})
	}
	return must(b.Finish(compress.None))(t)
}

// write stores the values as one batch.
func write(t testing.TB, c *wire.Client, topic string, partition int32, values ...string) {
	t.Helper()
	batches := []wire.ProducePartition{{Topic: topic, Partition: partition, Batch: encode(t, values...)}}
	check(t, must(c.Produce(t.Context(), leader(t, c, topic, partition), time.Minute, batches))(t)[0].Err)
}

// poll fetches the start of orders-0 from node 0.
func poll(ctx context.Context, c *wire.Client, wait time.Duration) (wire.Fetched, error) {
	fetched, err := c.Fetch(ctx, 0, wire.FetchRequest{
		MaxWait: wait, MaxBytes: 1 << 20, Partitions: []wire.FetchPartition{{Topic: orders, MaxBytes: 1 << 20}},
	})
	if err != nil {
		return wire.Fetched{}, err
	}
	return fetched[0], fetched[0].Err
}

func valuesOf(block *batch.Block) (values []string) {
	for i := range block.Len() {
		values = append(values, string(block.Value(i)))
	}
	return values
}

func equal[V comparable](t *testing.T, got []V, want ...V) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %.300v, want %.300v", got, want)
	}
}
