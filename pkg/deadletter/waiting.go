package deadletter

import (
	"context"
	"slices"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/topology"
)

// waitingSources returns the partitions of a tier, set to skip the records that are finished.
func (s *Store) waitingSources(ctx context.Context, stage topology.Stage) ([]*source, error) {
	sources, _, err := s.locate(ctx, stage)
	if err != nil {
		return nil, err
	}
	uncommitted := slices.Clone(sources)
	for _, group := range slices.Concat([]string{stage.Group}, stage.ResumeFrom) {
		if len(uncommitted) == 0 {
			break
		}
		commits, err := s.client.Committed(ctx, group, stage.Topic)
		if err != nil {
			return nil, err
		}
		uncommitted = slices.DeleteFunc(uncommitted, func(src *source) bool {
			commit, found := commits[src.partition]
			if found && commit.Offset <= src.to() { // one beyond the end is from before the topic was made again
				src.span[0] = max(src.from(), commit.Offset)
				for _, done := range progress.Decode(commit.Offset, commit.Metadata).Done {
					src.skip = append(src.skip, span{done.From, done.To})
				}
			}
			return found
		})
	}
	return sources, nil
}
