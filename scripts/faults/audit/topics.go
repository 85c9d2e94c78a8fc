package audit

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka reads a cluster's topics and commits.
type Kafka struct {
	Brokers []string
	Admin   *kadm.Client
}

// Pending returns, for each partition of a topic, the offsets from the commit of the group of that name to the end.
func (k Kafka) Pending(ctx context.Context, topic string) ([]Span, error) {
	commits, err := k.Admin.FetchOffsets(ctx, topic)
	if err == nil {
		err = commits.Error()
	}
	if err != nil {
		return nil, fmt.Errorf("commits of %s: %w", topic, err)
	}
	spans, err := k.Extent(ctx, topic)
	for i, s := range spans {
		if commit, ok := commits.Lookup(topic, s.Partition); ok && commit.At >= 0 {
			spans[i].Offset = commit.At
		}
	}
	return spans, err
}

// Extent returns the offsets that each partition of a topic has, in the order of the partitions.
func (k Kafka) Extent(ctx context.Context, topic string) ([]Span, error) {
	var bounds [2]kadm.ListedOffsets
	for i, list := range []func(context.Context, ...string) (kadm.ListedOffsets, error){k.Admin.ListStartOffsets, k.Admin.ListEndOffsets} {
		var err error
		if bounds[i], err = list(ctx, topic); err == nil {
			err = bounds[i].Error()
		}
		if err != nil {
			return nil, fmt.Errorf("offsets of %s: %w", topic, err)
		}
	}
	spans := make([]Span, len(bounds[0][topic]))
	for id := range int32(len(spans)) {
		spans[id] = Span{Place{topic, id, bounds[0][topic][id].Offset}, bounds[1][topic][id].Offset}
	}
	return spans, nil
}

// Read passes each committed record in these spans of one topic to each.
func (k Kafka) Read(ctx context.Context, spans []Span, each func(*kgo.Record)) error {
	starts, ends := map[int32]kgo.Offset{}, map[int32]int64{}
	for _, s := range spans {
		if s.Offset < s.End {
			starts[s.Partition], ends[s.Partition] = kgo.NewOffset().At(s.Offset), s.End
		}
	}
	if len(ends) == 0 {
		return nil
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Brokers...), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{spans[0].Topic: starts}))
	if err != nil {
		return err
	}
	defer client.Close()
	for len(ends) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read %s: %w", spans[0].Topic, err)
		}
		for r := range fetches.RecordsAll() {
			end := ends[r.Partition]
			if r.Offset < end && !r.Attrs.IsControl() {
				each(r)
			}
			if r.Offset >= end-1 {
				delete(ends, r.Partition)
			}
		}
	}
	return nil
}

func (k Kafka) readAll(ctx context.Context, topic string, each func(*kgo.Record)) error {
	spans, err := k.Extent(ctx, topic)
	if err != nil {
		return err
	}
	return k.Read(ctx, spans, each)
}

// Backlog describes the work that a route has left. Ends is the sum of its topics' end offsets, which tells whether
// records moved between two looks.
func (k Kafka) Backlog(ctx context.Context, route Route) (left []string, ends int64, err error) {
	topics := []string{route.Topic}
	for i := range route.Delays {
		topics = append(topics, route.Tier(i))
	}
	for _, topic := range topics {
		spans, err := k.Pending(ctx, topic)
		if err != nil {
			return nil, 0, err
		}
		for _, s := range spans {
			if ends += s.End; s.Offset != s.End {
				left = append(left, fmt.Sprintf("%s is committed, but the partition ends at %d", s.Place, s.End))
			}
		}
	}
	if route.Order != Strict || len(left) > 0 {
		return left, ends, nil
	}
	held := map[string]Place{}
	err = k.readAll(ctx, route.Hold(), func(r *kgo.Record) {
		if held[string(r.Key)] = (Place{r.Topic, r.Partition, r.Offset}); r.Value == nil {
			delete(held, string(r.Key))
		}
	})
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		err = nil // then nothing is held, which the order will show
	}
	for _, place := range held {
		left = append(left, fmt.Sprintf("%s is still held", place))
	}
	return left, ends, err
}

// Complete adds what the topics hold to e, whose Records are those that the brokers acknowledged.
func (k Kafka) Complete(ctx context.Context, e *Evidence) error {
	var err error
	switch {
	case e.Route.Transactional: // only the topic knows how a transaction ended whose answer was lost
		e.Records = nil
		err = k.readAll(ctx, e.Route.Topic, func(r *kgo.Record) { e.Records = append(e.Records, RecordOf(r)) })
	case e.Route.Compacted:
		kept := map[int64]bool{}
		err = k.readAll(ctx, e.Route.Topic, func(r *kgo.Record) { kept[IDOf(r.Headers)] = true })
		for i, r := range e.Records {
			e.Records[i].Compacted = !kept[r.ID]
		}
	}
	if err != nil {
		return err
	}
	return k.readAll(ctx, e.Route.DeadLetters(), func(r *kgo.Record) { e.Letters = append(e.Letters, letterOf(r)) })
}

func letterOf(r *kgo.Record) Letter {
	l := Letter{ID: IDOf(r.Headers), Time: r.Timestamp}
	partition, offset := header(r.Headers, "kafka_original-partition"), header(r.Headers, "kafka_original-offset")
	if len(partition) == 4 && len(offset) == 8 {
		l.Origin = Place{
			string(header(r.Headers, "kafka_original-topic")),
			int32(binary.BigEndian.Uint32(partition)), int64(binary.BigEndian.Uint64(offset)),
		}
	}
	l.Digest = Digest(r.Key, r.Value, slices.DeleteFunc(r.Headers, func(h kgo.RecordHeader) bool {
		return strings.HasPrefix(h.Key, "kafka_") || strings.HasPrefix(h.Key, "retry_topic-") || strings.HasPrefix(h.Key, "reprise_")
	}))
	return l
}
