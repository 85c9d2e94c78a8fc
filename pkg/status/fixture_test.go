package status_test

import (
	"context"
	"encoding/binary"
	"math/big"
	"reflect"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/pkg/status"
	"github.com/reprise-kafka/reprise/topology"
)

// fixture is a provisioned route whose tiers wait a minute, an hour and two hours.
type fixture struct {
	testing.TB
	*retrytest.Broker
	route  topology.Route
	tier   topology.Stage // the first
	admin  *kadm.Client
	reader *status.Reader
	now    time.Time
}

func newFixture(t testing.TB, partitions int) *fixture {
	return fixtureOn(t, retrytest.NewBroker(t), partitions)
}

func fixtureOn(t testing.TB, broker *retrytest.Broker, partitions int) *fixture {
	f := &fixture{TB: t, Broker: broker, now: time.Now().Truncate(time.Second)}
	f.route = topology.Route{
		Topic: f.Topic("orders", partitions), Group: f.Unique("billing"),
		Delays: []time.Duration{time.Minute, time.Hour, 2 * time.Hour},
	}
	_, _, err := topology.Provision(t.Context(), f.Cluster(), f.route, topology.Options{})
	f.check(err)
	f.tier, f.admin, f.reader = f.route.Tiers()[0], kadm.NewClient(f.client()), f.newReader(f.route)
	return f
}

func (f *fixture) newReader(route topology.Route) *status.Reader {
	reader, err := status.New(f.Cluster(), route)
	f.check(err)
	f.Cleanup(reader.Close)
	return reader
}

func (f *fixture) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(f.Cluster().Brokers...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))...)
	f.check(err)
	f.Cleanup(client.Close)
	return client
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) ago(d time.Duration) time.Time { return f.now.Add(-d) }

// retryDue is a record of the first tier, with the headers that Spring writes.
func retryDue(group string, due time.Time) kafka.Message {
	return kafka.Message{Value: []byte("v"), Time: due.Add(-time.Minute), Headers: []kafka.Header{
		{Key: "kafka_dlt-original-consumer-group", Value: []byte(group)},
		{Key: "retry_topic-attempts", Value: binary.BigEndian.AppendUint32(nil, 2)},
		{Key: "retry_topic-backoff-timestamp", Value: big.NewInt(due.UnixMilli()).Bytes()},
	}}
}

// commit stores a position on partition 0 of a group that has no members.
func (f *fixture) commit(group, topic string, offset int64, p progress.Progress) {
	f.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: topic, At: offset, LeaderEpoch: -1, Metadata: progress.Encode(offset, p)})
	f.check(f.admin.CommitAllOffsets(f.Context(), group, offsets))
}

// joinForeign adds a member that is not reprise's, and that never finishes a record.
func (f *fixture) joinForeign(group string, topics []string, options ...kgo.Opt) {
	f.Helper()
	joined := make(chan struct{}, 1)
	f.client(append(options, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topics...), kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) {
			select {
			case joined <- struct{}{}:
			default:
			}
		}))...)
	select {
	case <-joined:
	case <-time.After(time.Minute):
		f.Fatal("the member never joined")
	}
}

// run starts a worker, and returns what stops it.
func (f *fixture) run(order retry.Order, h retry.Handler) (stop func()) {
	consumer, err := retry.New(retry.Config{Cluster: f.Cluster(), Route: f.route, Order: order, Logger: new(zerolog.Nop())}, h)
	f.check(err)
	ctx, cancel := context.WithCancel(f.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := consumer.Run(ctx); err != nil {
			f.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	f.Cleanup(stop)
	return stop
}

func (f *fixture) read() status.Report {
	f.Helper()
	report, err := f.reader.Read(f.Context())
	f.check(err)
	return report
}

func (f *fixture) await(what string, holds func(status.Report) bool) status.Report {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if report := f.read(); holds(report) {
			return report
		} else if time.Now().After(deadline) {
			f.Fatalf("never saw %s: %+v", what, report)
		}
	}
}

func kinds(r status.Report) (all []status.ProblemKind) {
	for _, p := range r.Problems {
		all = append(all, p.Kind)
	}
	return all
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func sameTime(t testing.TB, what string, got, want time.Time) {
	t.Helper()
	if !got.Equal(want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
