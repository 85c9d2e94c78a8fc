package deadletter

import (
	"context"
	"maps"
	"slices"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/hold"
	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// waitingSources returns the partitions of a tier or hold topic, set to skip the records that are finished.
func (s *Store) waitingSources(ctx context.Context, stage topology.Stage) ([]*source, error) {
	if stage.Kind == topology.Hold {
		return s.heldSources(ctx, stage)
	}
	// Commits come first: a busy worker soon commits beyond any end offset that we have seen.
	commits := map[int32]wire.Commit{}
	for _, group := range slices.Backward(slices.Concat([]string{stage.Group}, stage.ResumeFrom)) {
		committed, err := s.client.Committed(ctx, group, stage.Topic)
		if err != nil {
			return nil, err
		}
		maps.Copy(commits, committed)
	}
	sources, _, err := s.locate(ctx, stage)
	for _, src := range sources {
		if commit := commits[src.partition]; commit.Offset <= src.to() { // or it is from before the topic was made again
			src.span[0] = max(src.from(), commit.Offset)
			for _, done := range progress.Decode(commit.Offset, commit.Metadata).Done {
				src.skip = append(src.skip, span{done.From, done.To})
			}
		}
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
