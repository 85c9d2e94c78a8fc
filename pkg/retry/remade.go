package retry

import (
	"errors"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// A position means nothing in a topic that has been deleted and made again: going on from it would skip records. There
// are three signs of that: the topic is missing, its ID has changed, or its log ends before the position.

// verify finds out whether the topic is gone.
func (s *stage) verify() {
	if s.verifying {
		return
	}
	s.verifying = true
	s.e.background.Go(func() {
		topics, err := s.e.client.Metadata(s.e.ctx, s.Topic)
		s.e.locked(func(now instant) {
			s.verifying = false
			if err == nil && errors.Is(topics[s.Topic].Err, kafka.UnknownTopicOrPartition) {
				s.deleted(slices.Collect(maps.Values(s.partitions)), false, now)
				s.e.repair(now)
			}
		})
	})
}

// watchTopicIDs notices a topic that was made again between two fetches.
func (e *pipeline) watchTopicIDs() {
	ids, err := e.client.TopicIDs(e.ctx, e.topics()...)
	if err != nil {
		return // fetches and heartbeats report an outage
	}
	e.locked(func(now instant) {
		for _, s := range e.stages {
			var stale []*partition
			for _, p := range s.partitions {
				if id, ok := ids[s.Topic]; ok && p.topicID != id && p.topicID != (wire.TopicID{}) {
					stale = append(stale, p)
				}
			}
			s.deleted(stale, true, now) // the old position may have been committed to the new topic
		}
	})
}

func (e *pipeline) topics() []string {
	topics := make([]string, len(e.stages))
	for i, s := range e.stages {
		topics[i] = s.Topic
	}
	return topics
}

func checksums(id wire.TopicID) (cluster, topic uint32) {
	if id == (wire.TopicID{}) {
		return 0, 0
	}
	return crc32.ChecksumIEEE([]byte(id.Cluster)), crc32.ChecksumIEEE(id.UUID[:])
}

// noteTopicID removes the commits that were meant for an earlier topic of this name, and reports whether there has been
// one. A commit from another cluster stays: whatever copied it there has kept the offsets.
func (s *stage) noteTopicID(id wire.TopicID, commits map[int32]wire.Commit) (remade bool) {
	cluster, topic := checksums(id)
	before := len(commits)
	maps.DeleteFunc(commits, func(_ int32, commit wire.Commit) bool {
		theirs := progress.Decode(commit.Offset, commit.Metadata)
		return theirs.Cluster == cluster && theirs.Topic != topic
	})
	s.e.locked(func(instant) {
		if !s.remade && (len(commits) < before || s.topicID != id && s.topicID != wire.TopicID{}) {
			s.noteDeletion()
		}
		s.topicID, remade = id, s.remade
	})
	return remade
}

// deleted reports the loss of the partitions' topic, and begins afresh with them.
func (s *stage) deleted(parts []*partition, fromStart bool, now instant) {
	if s.reopen(parts, fromStart, now) {
		s.noteDeletion()
	}
}

func (s *stage) noteDeletion() {
	s.remade = true
	s.e.afterUnlock(func() {
		s.e.log.Error().Msgf("%s was deleted, and its unfinished records with it; a new one is read from its start", s.Topic)
	})
}

// relocate finds a new position for a partition whose log does not have the old one.
func (p *partition) relocate(position int64) {
	e, id := p.e, p.source.partition
	start, end, err := e.client.Bounds(p.ctx, p.source.topic, id)
	e.locked(func(now instant) {
		p.fetching.pulling, p.lane.replan = false, true
		switch {
		case p.state != active || p.position != position:
		case err != nil:
			p.fetchFailed(err, now)
		case start > position:
			p.position, p.fetching.behind = start, true
			p.stage.stats.Expired += uint64(start - position)
			p.stage.commitSoon()
			e.afterUnlock(func() {
				e.log.Error().Int64("offsets", start-position).Msgf(
					"%s-%d@%d to %d were deleted before they were read; lengthen the topic's retention",
					p.source.topic, id, position, start-1)
			})
		case position <= end: // the answer came from a broker that no longer leads it
			p.fetchFailed(kafka.OffsetOutOfRange, now)
		default:
			e.afterUnlock(func() {
				e.log.Error().Msgf("%s-%d ends before offset %d, so it was cut short, or deleted and made again; reading it from its start",
					p.source.topic, id, position)
			})
			p.stage.reopen([]*partition{p}, true, now)
		}
	})
}
