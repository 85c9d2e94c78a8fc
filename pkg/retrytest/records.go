package retrytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Produce writes msgs to topic, each on its own Partition (0 unless set), and
// returns once they are acknowledged. Null and empty stay distinct.
func (b *Broker) Produce(topic string, msgs ...kafka.Message) {
	b.t.Helper()
	b.produce(topic, msgs...)
}

// produce returns the records with their offsets.
func (b *Broker) produce(topic string, msgs ...kafka.Message) []*kgo.Record {
	b.t.Helper()
	records := make([]*kgo.Record, len(msgs))
	for i, m := range msgs {
		r := &kgo.Record{Topic: topic, Partition: int32(m.Partition), Key: m.Key, Value: m.Value, Timestamp: m.Time}
		for _, h := range m.Headers {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Key, Value: h.Value})
		}
		records[i] = r
	}
	ctx, cancel := deadline()
	defer cancel()
	b.check(b.client.ProduceSync(ctx, records...).FirstErr(), "produce to "+topic)
	return records
}

// Await waits up to a minute for topic to exist and hold at least n committed
// records. It returns all that the topic holds by then, which may be more than
// n, by partition and offset. With n = 0 it reads the topic as it is.
func (b *Broker) Await(topic string, n int) []kafka.Message {
	b.t.Helper()
	tail := tail{broker: b, topic: topic, next: map[int32]int64{}}
	b.eventually(fmt.Sprintf("find %d records in %s", n, topic), func(ctx context.Context) error {
		if err := tail.catchUp(ctx); err != nil {
			return err
		}
		if len(tail.msgs) < n {
			return fmt.Errorf("it holds %d records", len(tail.msgs))
		}
		return nil
	})
	slices.SortFunc(tail.msgs, func(x, y kafka.Message) int {
		return cmp.Or(cmp.Compare(x.Partition, y.Partition), cmp.Compare(x.Offset, y.Offset))
	})
	return tail.msgs
}

// tail is what has been read of a growing topic.
type tail struct {
	broker *Broker
	topic  string
	next   map[int32]int64
	msgs   []kafka.Message
}

// catchUp reads every partition to its last stable offset.
func (t *tail) catchUp(ctx context.Context) error {
	ends, err := t.unread(ctx)
	if err != nil || len(ends) == 0 {
		return err
	}
	from := map[int32]kgo.Offset{}
	for p := range ends {
		from[p] = kgo.NewOffset().At(t.next[p])
	}
	client := t.broker.dial(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.topic: from}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // a partition may end in a transaction marker
		kgo.DisableFetchSessions(),
		kgo.FetchMaxWait(5*poll),
	)
	defer client.Close()
	for len(ends) > 0 {
		fetches := client.PollFetches(ctx)
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() {
				t.msgs = append(t.msgs, toMessage(r))
			}
			t.next[r.Partition] = r.Offset + 1
			if r.Offset+1 >= ends[r.Partition] {
				delete(ends, r.Partition)
			}
		}
		if err := fetches.Err(); err != nil {
			return err
		}
	}
	return nil
}

// unread returns the last stable offset of each partition with records to read.
func (t *tail) unread(ctx context.Context) (map[int32]int64, error) {
	starts, startErr := t.broker.admin.ListStartOffsets(ctx, t.topic)
	stable, stableErr := t.broker.admin.ListCommittedOffsets(ctx, t.topic)
	if err := cmp.Or(startErr, stableErr, starts.Error(), stable.Error()); err != nil {
		return nil, err
	}
	if len(stable[t.topic]) == 0 {
		return nil, errors.New("the topic does not exist")
	}
	ends := map[int32]int64{}
	for p, end := range stable[t.topic] {
		t.next[p] = max(t.next[p], starts[t.topic][p].Offset)
		if t.next[p] < end.Offset {
			ends[p] = end.Offset
		}
	}
	return ends, nil
}

func toMessage(r *kgo.Record) kafka.Message {
	m := kafka.Message{Topic: r.Topic, Partition: int(r.Partition), Offset: r.Offset, Key: r.Key, Value: r.Value, Time: r.Timestamp}
	for _, h := range r.Headers {
		m.Headers = append(m.Headers, kafka.Header{Key: h.Key, Value: h.Value})
	}
	return m
}
