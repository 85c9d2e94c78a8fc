// The ceiling contender shows how fast a workload can go with no guarantees: a
// franz-go loop for each topic, which sleeps until a record is due, makes one call
// at a time, and commits without waiting for its forwards. Do not copy it.
package main

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/scripts/bench/probe"
	"github.com/reprise-kafka/reprise/topology"
)

func main() {
	probe.Main(func(ctx context.Context, p *probe.Probe) error {
		route := topology.Route{Topic: p.Topic, Group: p.Group, Delays: p.Delays}
		stages := append(append([]topology.Stage{route.Main()}, route.Tiers()...), route.DeadLetter(""))
		loops, ctx := errgroup.WithContext(ctx)
		for i, from := range stages[:len(stages)-1] {
			loops.Go(func() error { return loop{p, from, stages[i+1], i + 1}.run(ctx) })
		}
		return loops.Wait()
	})
}

type loop struct {
	probe    *probe.Probe
	from, to topology.Stage
	attempt  int
}

func (l loop) run(ctx context.Context) error {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(l.probe.Brokers...),
		kgo.ConsumeTopics(l.from.Topic),
		kgo.ConsumerGroup(l.from.Group),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	for ctx.Err() == nil {
		for records := client.PollFetches(ctx).RecordIter(); !records.Done(); {
			r := records.Next()
			if l.from.Kind == topology.Retry && !awaitDue(ctx, r) {
				return nil
			}
			if err := l.probe.Handle(ctx, probe.JobOf(r.Value)); err != nil {
				client.Produce(ctx, l.forward(r, err), nil)
			}
		}
	}
	return nil
}

// awaitDue reads the due time from the last header, where forward puts it.
func awaitDue(ctx context.Context, r *kgo.Record) bool {
	wait := time.Until(time.UnixMilli(int64(binary.BigEndian.Uint64(r.Headers[len(r.Headers)-1].Value))))
	if wait <= 0 {
		return true
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}

// forward writes the headers that Spring would, so that it moves as many bytes as the others.
func (l loop) forward(r *kgo.Record, cause error) *kgo.Record {
	var headers []kgo.RecordHeader
	add := func(key string, value []byte) { headers = append(headers, kgo.RecordHeader{Key: key, Value: value}) }
	if l.from.Kind == topology.Main {
		headers = append(make([]kgo.RecordHeader, 0, len(r.Headers)+11), r.Headers...)
		stamp := long(r.Timestamp.UnixMilli())
		add("kafka_exception-fqcn", []byte("*errors.errorString"))
		add("kafka_exception-message", []byte(cause.Error()))
		add("kafka_dlt-original-consumer-group", []byte(l.from.Group))
		add("kafka_original-topic", []byte(r.Topic))
		add("kafka_original-partition", long(int64(r.Partition))[4:])
		add("kafka_original-offset", long(r.Offset))
		add("kafka_original-timestamp", stamp)
		add("kafka_original-timestamp-type", []byte("CreateTime"))
		add("retry_topic-original-timestamp", stamp[2:])
	} else {
		headers = r.Headers[:len(r.Headers)-2]
	}
	add("retry_topic-attempts", long(int64(l.attempt + 1))[4:])
	add("retry_topic-backoff-timestamp", long(time.Now().Add(l.to.Delay).UnixMilli()))
	return &kgo.Record{Topic: l.to.Topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: headers}
}

func long(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
