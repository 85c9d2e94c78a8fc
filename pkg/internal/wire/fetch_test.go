package wire_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestFetchAnswersInTheOrderAsked(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	c := connect(t, b.Cluster())
	one, two := b.Topic("one", 3), b.Topic("two", 3)
	byLeader := map[int32][]wire.FetchPartition{}
	for _, p := range []int32{2, 0, 1} {
		for _, topic := range []string{two, one} {
			b.Produce(topic, kafka.Message{Partition: int(p), Value: fmt.Append(nil, topic, p)})
			node := leader(t, c, topic, p)
			byLeader[node] = append(byLeader[node], wire.FetchPartition{Topic: topic, Partition: p, MaxBytes: 1 << 20})
		}
	}
	for node, asked := range byLeader {
		for i, f := range must(c.Fetch(t.Context(), node, wire.FetchRequest{MaxBytes: 1 << 20, Partitions: asked}))(t) {
			if f.Topic != asked[i].Topic || f.Partition != asked[i].Partition || f.Err != nil || f.Start != 0 || f.End != 1 || cap(f.Data) != len(f.Data) {
				t.Fatalf("asked for %+v, got %+v", asked[i], f)
			}
			equal(t, valuesOf(must(batch.Decode(f.Data, batch.Options{}))(t).Block), fmt.Sprint(f.Topic, f.Partition))
		}
	}
}

func TestFetchReportsErrorsByPartition(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	c := connect(t, b.Cluster())
	topic := b.Topic("orders", 1)
	write(t, c, topic, 0, strings.Repeat("x", 100_000))
	node := leader(t, c, topic, 0)
	got := must(c.Fetch(t.Context(), node, wire.FetchRequest{MaxBytes: 10, Partitions: []wire.FetchPartition{
		{Topic: b.Unique("absent"), MaxBytes: 10}, {Topic: topic, MaxBytes: 10},
	}}))(t)
	if !errors.Is(got[0].Err, kafka.UnknownTopicOrPartition) || got[1].Err != nil || len(got[1].Data) < 100_000 {
		t.Fatalf("got %v, and %v with %d bytes; want an unknown topic, and the whole batch", got[0].Err, got[1].Err, len(got[1].Data))
	}
	got = must(c.Fetch(t.Context(), node, wire.FetchRequest{MaxBytes: 10, Partitions: []wire.FetchPartition{{Topic: topic, Offset: 9, MaxBytes: 10}}}))(t)
	if !errors.Is(got[0].Err, kafka.OffsetOutOfRange) {
		t.Fatalf("past the end: %v", got[0].Err)
	}
}

func TestFetchWaitsForData(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	fetches := f.count(kmsg.Fetch)
	result := make(chan wire.Fetched)
	go func() {
		got, _ := poll(t.Context(), c, time.Minute)
		result <- got
	}()
	eventually(t, "the fetch", func() bool { return fetches.Load() > 0 })
	write(t, c, orders, 0, "a")
	if got := <-result; len(got.Data) == 0 {
		t.Fatalf("got %+v, want the record", got)
	}
}

func TestFetchAndProduceAtEveryVersion(t *testing.T) {
	t.Parallel()
	for i := range int16(6) {
		versions := kversion.Stable()
		versions.SetMaxKeyVersion(kmsg.Fetch.Int16(), 6+i)
		versions.SetMaxKeyVersion(kmsg.Produce.Int16(), 5+i)
		c := newFake(t, 1, kfake.MaxVersions(versions)).client()
		write(t, c, orders, 0, "a")
		got, err := poll(t.Context(), c, 0)
		if tooOld := i == 0; errors.Is(err, kafka.UnsupportedVersion) != tooOld || !tooOld && got.End != 1 {
			t.Errorf("Fetch v%d: got %+v, %v", 6+i, got, err)
		}
	}
}

func TestFetchOfThousandsOfPartitions(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1, kfake.SeedTopics(4000, "wide"))
	c := f.client()
	write(t, c, "wide", 3999, "a")
	req := wire.FetchRequest{MaxBytes: 1 << 20}
	for p := range int32(4000) {
		req.Partitions = append(req.Partitions, wire.FetchPartition{Topic: "wide", Partition: p, MaxBytes: 1 << 20})
	}
	for i, got := range must(c.Fetch(t.Context(), 0, req))(t) {
		if got.Err != nil || (got.Data != nil) != (i == 3999) {
			t.Fatalf("partition %d: %+v", i, got)
		}
	}
}

// BenchmarkFetch counts the embedded broker's time and allocations too, unless a real one is set.
func BenchmarkFetch(b *testing.B) {
	for _, size := range []int{100, 900_000} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			broker := retrytest.NewBroker(b)
			c, topic := connect(b, broker.Cluster()), broker.Topic("fetch", 1)
			write(b, c, topic, 0, strings.Repeat("x", size))
			node := leader(b, c, topic, 0)
			req := wire.FetchRequest{MaxBytes: 1 << 20, Partitions: []wire.FetchPartition{{Topic: topic, MaxBytes: 1 << 20}}}
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				if got, err := c.Fetch(b.Context(), node, req); err != nil || len(got[0].Data) < size {
					b.Fatal("no record:", err)
				}
			}
		})
	}
}
