package deadletter_test

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

var (
	everything = deadletter.Selection{All: true}
	byAna      = deadletter.Options{By: "ana", Note: "ticket 7"}
	replayAna  = deadletter.ReplayOptions{Options: byAna}
)

// fixture is a provisioned route. Its records are stamped a second apart, from start on.
type fixture struct {
	*testing.T
	*retrytest.Broker
	route   topology.Route
	store   *deadletter.Store
	dlt     string
	admin   *kadm.Client
	start   time.Time
	written int
}

func newFixture(t *testing.T, partitions int, adjust ...func(*topology.Route)) *fixture {
	t.Parallel()
	f := &fixture{T: t, Broker: retrytest.NewBroker(t), start: time.Now().Add(-48 * time.Hour).Truncate(time.Hour).UTC()}
	f.route = topology.Route{Topic: f.Topic("orders", partitions), Group: f.Unique("billing"), Delays: []time.Duration{time.Second, time.Minute}}
	for _, change := range adjust {
		change(&f.route)
	}
	f.dlt, f.admin = f.route.DeadLetter("").Topic, kadm.NewClient(f.client())
	f.provision()
	f.store = f.storeFor(f.route.Group)
	return f
}

func (f *fixture) client(options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(f.Cluster().Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))
	client := must(kgo.NewClient(options...))
	f.Cleanup(client.Close)
	return client
}

func (f *fixture) provision() {
	f.Helper()
	_, _, err := topology.Provision(f.Context(), f.Cluster(), f.route, topology.Options{})
	f.check(err)
}

// storeFor returns a Store that remembers nothing, as in a new process.
func (f *fixture) storeFor(group string, former ...string) *deadletter.Store {
	route := f.route
	route.Group, route.FormerGroups = group, former
	store := must(deadletter.New(f.Cluster(), route))
	f.Cleanup(store.Close)
	return store
}

// letter returns a dead letter of a group ("" for none) as the engine writes it.
func (f *fixture) letter(group string, partition int, key, failure string) kafka.Message {
	at := f.start.Add(time.Duration(f.written) * time.Second)
	f.written++
	var user, all batch.Headers
	user.Add("traceparent", []byte("00-ab-cd-01"))
	envelope.Write(&all, user, &envelope.Envelope{
		Origin: envelope.Origin{Topic: f.route.Topic, Partition: int32(partition), Offset: int64(f.written), Time: at.UnixMilli() - 60_000},
		Group:  group, Attempt: 4, Due: at.UnixMilli(), FirstFailure: at.UnixMilli() - 50_000,
		ErrorType: "*payments.Error", Error: failure, Reason: "exhausted",
	}, envelope.Retry)
	m := kafka.Message{Partition: partition, Time: at, Key: []byte(key), Value: fmt.Appendf(nil, `{"order":%q}`, key)}
	for k, v := range all.All() {
		m.Headers = append(m.Headers, kafka.Header{Key: string(k), Value: v})
	}
	return m
}

// write adds one dead letter of a group for each key, on partition 0.
func (f *fixture) write(group string, keys ...string) {
	f.Helper()
	var letters []kafka.Message
	for _, key := range keys {
		letters = append(letters, f.letter(group, 0, key, "card declined"))
	}
	f.Produce(f.dlt, letters...)
}

// fill adds n dead letters of the route's group, with the keys 0, 1, 2..., taking the partitions in turn.
func (f *fixture) fill(n, partitions int) {
	f.Helper()
	letters := make([]kafka.Message, n)
	for i := range letters {
		letters[i] = f.letter(f.route.Group, f.written%partitions, fmt.Sprint(f.written), "card declined")
	}
	f.Produce(f.dlt, letters...)
}

// remake deletes a topic and waits until it is gone, then provisions the route again.
func (f *fixture) remake(topic string) {
	f.Helper()
	must(f.admin.DeleteTopic(f.Context(), topic))
	f.await(func() bool {
		return must(topology.Inspect(f.Context(), f.Cluster(), f.route)).Partitions(topic) == 0
	})
	f.provision()
}

// produceWith writes through a client of the test's own: a transactional one, or one that never knew a deleted topic.
func (f *fixture) produceWith(client *kgo.Client, letters ...kafka.Message) {
	f.Helper()
	for _, m := range letters {
		r := &kgo.Record{Topic: f.dlt, Key: m.Key, Value: m.Value, Timestamp: m.Time}
		for _, h := range m.Headers {
			r.Headers = append(r.Headers, kgo.RecordHeader(h))
		}
		f.check(client.ProduceSync(f.Context(), r).FirstErr())
	}
}

func (f *fixture) await(done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatal("gave up waiting")
		}
	}
}

func (f *fixture) commit(group, topic string, offset int64, metadata string) {
	f.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: topic, At: offset, LeaderEpoch: -1, Metadata: metadata})
	f.check(f.admin.CommitAllOffsets(f.Context(), group, offsets))
}

// keys lists, newest first, the keys of all that match.
func (f *fixture) keys(store *deadletter.Store, filter deadletter.Filter) []string {
	f.Helper()
	page, err := store.List(f.Context(), deadletter.Query{Filter: filter, Limit: deadletter.MaxLimit})
	f.check(err)
	return keysOf(page.Letters)
}

// wantOpen checks List and Count against the open keys, newest first.
func (f *fixture) wantOpen(store *deadletter.Store, keys ...string) {
	f.Helper()
	f.equal("open keys", f.keys(store, deadletter.Filter{}), keys)
	f.equal("open count", must(store.Count(f.Context(), 0)).Open, len(keys))
}

func (f *fixture) dismiss(store *deadletter.Store, sel deadletter.Selection) int {
	f.Helper()
	result, err := store.Dismiss(f.Context(), sel, byAna)
	f.check(err)
	return result.Done
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func keysOf(letters []deadletter.Letter) (keys []string) {
	for _, l := range letters {
		keys = append(keys, string(l.Key))
	}
	return keys
}

func at(offsets ...int64) deadletter.Selection {
	var sel deadletter.Selection
	for _, offset := range offsets {
		sel.Positions = append(sel.Positions, deadletter.Position{Offset: offset})
	}
	return sel
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
