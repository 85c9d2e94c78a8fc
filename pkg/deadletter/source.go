package deadletter

import (
	"context"
	"errors"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// source is one partition as one call found it.
type source struct {
	shard
	span  // the offsets to look at
	kind  topology.Kind
	mixed bool  // it may hold other main topics' dead letters
	skip  spans // offsets that are known not to match without reading them
	reads spans // the rest, joined where one more fetch would cost more than reading on

	marks  []*storedMark // every group's, checked against the records, oldest first
	log    string        // the Log that new marks may join; "" if there is none
	anchor anchor        // the last record marked under log
}

// locate returns the partitions of the stages' topics, in order, and the topics that do not exist.
func (s *Store) locate(ctx context.Context, stages ...topology.Stage) (sources []*source, missing []string, err error) {
	var names []string
	for _, stage := range stages {
		names = append(names, stage.Topic)
	}
	if len(names) == 0 {
		return nil, nil, nil
	}
	topics, err := s.client.Metadata(ctx, names...)
	if err != nil {
		return nil, nil, err
	}
	for _, stage := range stages {
		err := topics[stage.Topic].Err
		if errors.Is(err, kafka.UnknownTopicOrPartition) {
			missing = append(missing, stage.Topic)
			continue
		}
		if stage.Retired && errors.Is(err, kafka.TopicAuthorizationFailed) {
			continue // it may be another group's
		}
		starts, err := s.client.ListOffsets(ctx, stage.Topic, nil, wire.Earliest)
		if err != nil {
			return nil, nil, err
		}
		ends, err := s.client.ListOffsets(ctx, stage.Topic, nil, wire.Latest)
		if err != nil {
			return nil, nil, err
		}
		mixed := s.shared || stage.Retired && stage.Kind == topology.DeadLetter
		for p := range int32(len(starts)) {
			sources = append(sources, &source{shard: shard{stage.Topic, p}, span: span{starts[p], ends[p]}, kind: stage.Kind, mixed: mixed})
		}
	}
	return sources, missing, nil
}

// deadLetterSources returns the partitions of dead-letter stages, with their marks.
func (s *Store) deadLetterSources(ctx context.Context, stages []topology.Stage) (sources []*source, missing []string, err error) {
	if len(stages) == 0 {
		return nil, nil, nil
	}
	marks, err := s.marks(ctx) // before the end offsets, so that no mark lies beyond them
	if err != nil {
		return nil, nil, err
	}
	if sources, missing, err = s.locate(ctx, stages...); err != nil {
		return nil, nil, err
	}
	return sources, missing, inParallel(ctx, sources, func(ctx context.Context, src *source) error {
		return s.adopt(ctx, src, marks[src.shard])
	})
}

// read passes on the committed records in a span, in blocks that are never empty.
func (s *Store) read(ctx context.Context, src *source, offsets span, each func(*batch.Block) error) error {
	if offsets.size() == 0 {
		return nil
	}
	if src.kind == topology.Hold {
		each = unwrapHeld(each)
	}
	return s.client.Scan(ctx, src.topic, src.partition, offsets.from(), offsets.to(), each)
}

func offsetsOf(b *batch.Block) span { return span{b.Offset(0), b.Offset(b.Len()-1) + 1} }

func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
