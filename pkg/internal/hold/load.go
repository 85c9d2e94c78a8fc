package hold

import (
	"cmp"
	"context"
	"errors"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// Load reads a partition of a hold topic to its end.
func Load(ctx context.Context, client *wire.Client, topic string, partition int32) (*Index, error) {
	x := &Index{}
	return x, scan(ctx, client, topic, partition, func(id ID, r batch.Record, live bool) error {
		x.replay(id, r, live)
		return nil
	})
}

// Live calls each for every record that waits in a partition of a hold topic. The record has its own key and value,
// retry headers, and its entry's offset and time.
func Live(ctx context.Context, client *wire.Client, topic string, partition int32, each func(batch.Record) error) error {
	x, err := Load(ctx, client, topic, partition)
	if err != nil || x.Len() == 0 {
		return err
	}
	return scan(ctx, client, topic, partition, func(id ID, r batch.Record, live bool) error {
		if !live || !x.Current(id, r.Offset) {
			return nil
		}
		return each(r)
	})
}

// replay applies the next record of the log. Compaction may have left a key's first entry, which is written again at
// each failure, behind the later ones.
func (x *Index) replay(id ID, r batch.Record, live bool) {
	if !live {
		x.Remove(id)
		return
	}
	e := envelope.Read(r.Headers)
	q := x.put(id, r.Offset, e.Origin, cmp.Or(e.FirstFailure, r.Time))
	if first, _ := q.First(); first == id {
		q.Due = e.Due
	}
}

func scan(ctx context.Context, client *wire.Client, topic string, partition int32, each func(ID, batch.Record, bool) error) error {
	var bounds [2]int64
	for i, at := range []int64{wire.Earliest, wire.Latest} {
		offsets, err := client.ListOffsets(ctx, topic, []int32{partition}, at)
		if err != nil {
			return err
		}
		bounds[i] = offsets[partition]
	}
	return client.Scan(ctx, topic, partition, bounds[0], bounds[1], func(b *batch.Block) error {
		for i := range b.Len() {
			id, r, live, err := Parse(b.Record(i))
			if err == nil {
				err = each(id, r, live)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// ErrGone means that the hold topic no longer has an entry where it was stored, as when a former owner of the partition
// wrote to it late. The index must be loaded again.
var ErrGone = errors.New("an entry is missing from the hold topic")

// Read returns about maxBytes of a partition's entries and tombstones from an offset on, and the offset after them.
func Read(ctx context.Context, client *wire.Client, topic string, partition int32, from int64, maxBytes int) (*batch.Block, int64, error) {
	known, _ := client.Cached(topic)
	node, err := known.Leader(partition)
	var answers []wire.Fetched
	if err == nil {
		answers, err = client.Fetch(ctx, node, wire.FetchRequest{
			MaxBytes:   int32(maxBytes),
			Partitions: []wire.FetchPartition{{Topic: topic, Partition: partition, Offset: from, MaxBytes: int32(maxBytes)}},
		})
	}
	if err == nil {
		err = answers[0].Err
	}
	if errors.Is(err, kafka.OffsetOutOfRange) {
		return nil, 0, ErrGone
	}
	if err != nil {
		_, _ = client.Metadata(ctx, topic) // for the next try
		return nil, 0, err
	}
	decoded, err := batch.Decode(answers[0].Data, batch.Options{From: from, Budget: maxBytes})
	if err == nil && decoded.Next <= from {
		err = ErrGone
	}
	return decoded.Block, decoded.Next, err
}
