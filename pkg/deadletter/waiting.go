package deadletter

import (
	"context"
	"errors"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/backlog"
	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/hold"
	"github.com/reprise-kafka/reprise/topology"
)

// waitingSources returns the partitions of a tier or hold topic, set to skip the records that are finished.
func (s *Store) waitingSources(ctx context.Context, stage topology.Stage) ([]*source, error) {
	if stage.Kind == topology.Hold {
		return s.heldSources(ctx, stage)
	}
	partitions, err := backlog.Read(ctx, s.client, stage)
	if errors.Is(err, kafka.UnknownTopicOrPartition) || stage.Retired && errors.Is(err, kafka.TopicAuthorizationFailed) {
		return nil, nil // a retired topic may be another group's
	}
	var sources []*source
	for _, p := range partitions {
		src := &source{shard: shard{stage.Topic, p.ID}, span: span{p.From, p.To}, kind: stage.Kind}
		for _, done := range p.Done {
			src.skip = append(src.skip, span{done.From, done.To})
		}
		sources = append(sources, src)
	}
	return sources, err
}

// heldSources takes one partition at a time and keeps only offsets, since finding the live entries costs memory for each key.
func (s *Store) heldSources(ctx context.Context, stage topology.Stage) ([]*source, error) {
	sources, _, err := s.locate(ctx, stage)
	for _, src := range sources {
		var live spans
		err := hold.Live(ctx, s.client, src.topic, src.partition, func(r batch.Record) error {
			live = append(live, span{r.Offset, r.Offset + 1})
			src.span[1] = max(src.to(), r.Offset+1) // each failure writes a key's first entry anew
			return nil
		})
		if err != nil {
			return nil, err
		}
		src.keepOnly(live)
	}
	return sources, err
}

// unwrapHeld makes each see the records inside a hold topic's entries, and no tombstones.
func unwrapHeld(each func(*batch.Block) error) func(*batch.Block) error {
	return func(entries *batch.Block) error {
		var records []batch.Record
		for i := range entries.Len() {
			_, r, live, err := hold.Parse(entries.Record(i))
			if err != nil {
				return err
			}
			if live {
				records = append(records, r)
			}
		}
		if len(records) == 0 {
			return nil
		}
		return each(batch.Of(records...))
	}
}
