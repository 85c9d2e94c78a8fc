package retry

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/internal/timing"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// open finds where to begin in newly owned partitions and activates them, trying until it succeeds or they are dropped.
func (s *stage) open(parts []*partition, fromStart bool) {
	e := s.e
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := s.tryOpen(parts, fromStart)
		e.locked(func(now instant) {
			parts = slices.DeleteFunc(parts, func(p *partition) bool { return p.state != opening })
			for _, p := range parts {
				p.report(ProblemFetch, -1, fmt.Sprint("cannot start reading: ", err), readFix(s.Topic, err), patienceFor(err), now)
			}
		})
		if len(parts) == 0 || !timing.Sleep(e.ctx, pause) {
			return
		}
	}
}

// tryOpen activates the partitions that it can, and returns why it could not activate the rest.
func (s *stage) tryOpen(parts []*partition, fromStart bool) error {
	e := s.e
	topics, err := e.client.Metadata(e.ctx, s.Topic)
	if err != nil {
		return err
	}
	topic := topics[s.Topic]
	if topic.Err != nil {
		return topic.Err
	}
	ids, err := e.client.TopicIDs(e.ctx, s.Topic) // before the commits, which are deleted with a topic
	if err != nil {
		return err
	}
	own, commits, err := s.lookUpCommits(parts)
	if err != nil {
		return err
	}
	first := 0
	if !s.noteTopicID(ids[s.Topic], commits) {
		first = s.countAtFirstRun(commits, len(topic.Leaders))
	}
	var uncommitted [2][]int32 // by Start
	for _, p := range parts {
		id := p.source.partition
		if _, ok := commits[id]; fromStart || !ok && int(id) >= first {
			uncommitted[Earliest] = append(uncommitted[Earliest], id)
		} else if !ok {
			uncommitted[Latest] = append(uncommitted[Latest], id)
		}
	}
	for start, at := range [...]int64{Earliest: wire.Earliest, Latest: wire.Latest} {
		led := slices.DeleteFunc(uncommitted[start], func(id int32) bool {
			_, noLeader := topic.Leader(id)
			if noLeader != nil {
				delete(commits, id)
				err = noLeader
			}
			return noLeader != nil
		})
		if len(led) == 0 {
			continue
		}
		offsets, listErr := e.client.ListOffsets(e.ctx, s.Topic, led, at)
		if listErr != nil {
			return listErr
		}
		for id, offset := range offsets {
			commits[id] = wire.Commit{Offset: offset}
		}
	}
	if s.Kind == topology.Main {
		if err := e.findHoldTopic(commits, len(topic.Leaders)); err != nil {
			return err
		}
	}
	for _, p := range parts {
		from, ok := commits[p.source.partition]
		if !ok {
			continue
		}
		held, holdErr := p.loadHold(progress.Decode(from.Offset, from.Metadata), len(topic.Leaders))
		if holdErr != nil {
			err = holdErr
			continue
		}
		e.locked(func(now instant) {
			s.firstPartitions, p.topicID = first, ids[s.Topic]
			p.activate(from, own[p.source.partition], held, now)
		})
	}
	return err
}

// lookUpCommits returns the group's own commits, and those with the gaps filled from the groups that it resumes from.
func (s *stage) lookUpCommits(parts []*partition) (own, all map[int32]wire.Commit, err error) {
	if own, err = s.e.client.Committed(s.e.ctx, s.Group, s.Topic); err != nil {
		return nil, nil, err
	}
	all = map[int32]wire.Commit{}
	maps.Copy(all, own)
	missing := func(p *partition) bool {
		_, ok := all[p.source.partition]
		return !ok
	}
	for _, group := range s.ResumeFrom {
		if !slices.ContainsFunc(parts, missing) {
			break
		}
		theirs, err := s.e.client.Committed(s.e.ctx, group, s.Topic)
		if err != nil {
			if patienceFor(err) > 0 {
				return nil, nil, err
			}
			s.e.log.Warn().Err(err).Msgf("cannot read the commits of %s on %s; finished records may be delivered again", group, s.Topic)
			continue
		}
		for id, commit := range theirs {
			if _, ok := all[id]; !ok {
				all[id] = commit
			}
		}
	}
	return own, all, nil
}

// countAtFirstRun returns how many partitions start at Latest if they have no commit. Those added after the group
// first ran do not, since all their records are new to it. The count travels in the commits.
func (s *stage) countAtFirstRun(commits map[int32]wire.Commit, count int) int {
	if s.Kind != topology.Main || s.e.cfg.Start != Latest {
		return 0
	}
	if len(commits) > 0 {
		count = 0
	}
	for _, commit := range commits {
		count = max(count, progress.Decode(commit.Offset, commit.Metadata).FirstPartitions)
	}
	return count
}

func (p *partition) activate(from, committed wire.Commit, held *holdState, now instant) {
	if p.state != opening {
		return
	}
	p.state, p.position, p.committed = active, from.Offset, committed
	if committed == (wire.Commit{}) {
		p.committed.Offset = -1
	}
	p.inherited = progress.Decode(from.Offset, from.Metadata).Done
	p.fetching.behind, p.lane.replan = true, true
	p.resolve(ProblemFetch)
	p.startHold(held, now)
	p.stage.commitSoon()
	p.stage.checkReady()
}
