// Package backlog finds, from outside a group, which offsets of a stage it has yet to finish.
package backlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// Partition is where a worker would resume in one partition, and what the last one said of it.
type Partition struct {
	ID int32
	// From and To bound the offsets that may be unfinished. To is the last stable offset.
	From, To int64
	// Expired counts the offsets from the commit on that retention has deleted.
	Expired int64
	progress.Progress
}

// Finished reports whether the commit's metadata lists the offset as done.
func (p Partition) Finished(offset int64) bool {
	i := sort.Search(len(p.Done), func(i int) bool { return p.Done[i].To > offset })
	return i < len(p.Done) && p.Done[i].From <= offset
}

// Unfinished counts the offsets from this one to the end that are not done.
func (p Partition) Unfinished(from int64) int64 {
	n := max(0, p.To-from)
	for _, done := range p.Done {
		n -= max(0, min(done.To, p.To)-max(done.From, from))
	}
	return n
}

// Read returns the stage's partitions in order. One without a commit of Stage.Group resumes from those of
// Stage.ResumeFrom, else from its first offset. The error for a missing topic is kafka.UnknownTopicOrPartition.
func Read(ctx context.Context, client *wire.Client, stage topology.Stage) ([]Partition, error) {
	topics, err := client.Metadata(ctx, stage.Topic)
	if err != nil {
		return nil, err
	}
	topic := topics[stage.Topic]
	if errors.Is(topic.Err, kafka.UnknownTopicOrPartition) || errors.Is(topic.Err, kafka.TopicAuthorizationFailed) {
		return nil, fmt.Errorf("describing %s: %w", stage.Topic, topic.Err)
	}
	// Commits come first: a busy worker soon commits beyond any end offset that we have seen.
	commits, err := commitsOf(ctx, client, stage, len(topic.Leaders))
	if err != nil {
		return nil, err
	}
	starts, err := client.ListOffsets(ctx, stage.Topic, nil, wire.Earliest)
	if err != nil {
		return nil, err
	}
	ends, err := client.ListOffsets(ctx, stage.Topic, nil, wire.Latest)
	if err != nil {
		return nil, err
	}
	if err := dropOutOfRange(ctx, client, stage.Topic, commits, ends); err != nil {
		return nil, err
	}
	partitions := make([]Partition, len(starts))
	for id := range int32(len(starts)) {
		p := Partition{ID: id, From: starts[id], To: max(starts[id], ends[id])}
		if commit, ok := commits[id]; ok {
			p.Progress = progress.Decode(commit.Offset, commit.Metadata)
			p.Expired = max(0, p.From-commit.Offset)
			p.From = min(max(p.From, commit.Offset), p.To)
		}
		partitions[id] = p
	}
	return partitions, nil
}

// commitsOf asks the later groups only while a partition has no commit. Like a worker, it passes over one that it
// may not describe.
func commitsOf(ctx context.Context, client *wire.Client, stage topology.Stage, partitions int) (map[int32]wire.Commit, error) {
	all := map[int32]wire.Commit{}
	for i, group := range slices.Concat([]string{stage.Group}, stage.ResumeFrom) {
		commits, err := client.Committed(ctx, group, stage.Topic)
		if err != nil && (i == 0 || !errors.Is(err, kafka.GroupAuthorizationFailed)) {
			return nil, err
		}
		for id, commit := range commits {
			if _, ok := all[id]; !ok {
				all[id] = commit
			}
		}
		if partitions > 0 && len(all) >= partitions {
			break
		}
	}
	return all, nil
}

// dropOutOfRange forgets the commits from before the topic was made again. Being past the last stable offset is not
// proof of that: a group that reads uncommitted records gets there whenever a transaction is open.
func dropOutOfRange(ctx context.Context, client *wire.Client, topic string, commits map[int32]wire.Commit, ends map[int32]int64) error {
	known, _ := client.Cached(topic)
	byLeader := map[int32][]wire.FetchPartition{}
	for id, commit := range commits {
		if end, ok := ends[id]; ok && commit.Offset > end {
			leader, err := known.Leader(id)
			if err != nil {
				return fmt.Errorf("checking the commit on %s-%d: %w", topic, id, err)
			}
			byLeader[leader] = append(byLeader[leader], wire.FetchPartition{Topic: topic, Partition: id, Offset: commit.Offset, MaxBytes: 1})
		}
	}
	for leader, asked := range byLeader {
		answers, err := client.Fetch(ctx, leader, wire.FetchRequest{MaxBytes: 1, Partitions: asked})
		if err != nil {
			return fmt.Errorf("checking the commits on %s: %w", topic, err)
		}
		for _, answer := range answers {
			if errors.Is(answer.Err, kafka.OffsetOutOfRange) {
				delete(commits, answer.Partition)
			} else if answer.Err != nil && !errors.Is(answer.Err, kafka.TopicAuthorizationFailed) {
				return fmt.Errorf("checking the commit on %s-%d: %w", topic, answer.Partition, answer.Err)
			}
		}
	}
	return nil
}
