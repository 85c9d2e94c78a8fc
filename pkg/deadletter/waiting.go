package deadletter

import (
	"context"
	"maps"
	"slices"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// waitingSources returns the partitions of a tier, set to skip the records that are finished.
func (s *Store) waitingSources(ctx context.Context, stage topology.Stage) ([]*source, error) {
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
