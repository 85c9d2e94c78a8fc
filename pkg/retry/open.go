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
	err = s.fillStarts(commits, parts, topic, first, fromStart) // those that it leaves out are tried again
	if s.Kind == topology.Main {
		if err := e.findHoldTopic(commits, len(topic.Leaders)); err != nil {
			return err
		}
	}
	var opened []func(now instant)
	activate := func(now instant) {
		for _, f := range opened {
			f(now)
		}
		opened = nil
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
		opened = append(opened, func(now instant) {
			s.firstPartitions, p.topicID = first, ids[s.Topic]
			p.activate(from, own[p.source.partition], held, now)
		})
		if held != nil { // the next may take long to load
			e.locked(activate)
		}
	}
	e.locked(activate)
	return err
}

// fillStarts gives the partitions that have no commit, or all if fromStart, the offset at which they begin. Those below
// first begin at the latest.
func (s *stage) fillStarts(commits map[int32]wire.Commit, parts []*partition, topic wire.Topic, first int, fromStart bool) (err error) {
	wanted := map[int64][]int32{}
	for _, p := range parts {
		id, at := p.source.partition, wire.Earliest
		if _, ok := commits[id]; ok && !fromStart {
			continue
		}
		if delete(commits, id); int(id) < first && !fromStart {
			at = wire.Latest
		}
		if _, noLeader := topic.Leader(id); noLeader != nil {
			err = noLeader
			continue
		}
		wanted[at] = append(wanted[at], id)
	}
	for at, ids := range wanted {
		offsets, err := s.e.client.ListOffsets(s.e.ctx, s.Topic, ids, at)
		if err != nil {
			return err
		}
		for id, offset := range offsets {
			commits[id] = wire.Commit{Offset: offset}
		}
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
