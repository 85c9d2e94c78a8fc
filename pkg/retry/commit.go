package retry

import (
	"context"
	"errors"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/group"
	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/internal/timing"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// The least time between two commits of a stage. With OnEvent, records stay in memory until they are committed.
const (
	commitEvery          = 250 * time.Millisecond
	commitEveryForEvents = 10 * time.Millisecond
)

// commitSoon notes that the stage has progress to commit.
func (s *stage) commitSoon() {
	if s.dirty {
		return
	}
	s.dirty = true
	select {
	case s.progressed <- struct{}{}:
	default:
	}
}

func (e *pipeline) commitAll() {
	for _, s := range e.stages {
		s.commitSoon()
	}
}

func (s *stage) commitLoop() {
	e, pause := s.e, commitEvery
	if e.cfg.OnEvent != nil {
		pause = commitEveryForEvents
	}
	for {
		select {
		case <-s.progressed:
		case <-e.ctx.Done():
			return
		}
		if err := s.commit(); err != nil {
			timing.Sleep(e.ctx, commitEvery)
		}
		timing.Sleep(e.ctx, pause)
	}
}

// commit stores the progress of the stage's partitions, then announces the successes that this made durable.
func (s *stage) commit() error {
	e := s.e
	ctx, cancel := context.WithTimeout(e.ctx, commitTime)
	defer cancel()
	select {
	case s.committing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}

	commits, covered := map[int32]wire.Commit{}, map[*partition]int{}
	e.locked(func(instant) {
		s.dirty = false
		for id, p := range s.partitions {
			if p.state == opening {
				continue
			}
			if commit := p.progress(); commit != p.committed {
				commits[id] = commit
			}
			covered[p] = len(p.unannounced)
		}
	})
	var err error
	if len(commits) > 0 {
		err = s.member.Commit(ctx, commits)
	}
	e.locked(func(now instant) {
		defer func() { <-s.committing }()
		if err != nil {
			s.commitFailed(err, now)
			return
		}
		s.commits.clear(e)
		for p, n := range covered {
			if commit, ok := commits[p.source.partition]; ok {
				p.committed = commit
			}
			p.announceSuccesses(n)
		}
	})
	return err
}

func (s *stage) commitFailed(err error, now instant) {
	s.commitSoon()
	if !errors.Is(err, group.ErrNotOwned) {
		s.e.commitErrors++
		s.report(&s.commits, "cannot commit to group", err, now)
	}
}

// progress returns what to commit: the watermark, and what a successor or an operator should know beyond it.
func (p *partition) progress() wire.Commit {
	offset := p.watermark()
	state := progress.Progress{Done: p.finished(), FirstPartitions: p.stage.firstPartitions}
	state.Cluster, state.Topic = checksums(p.topicID)
	if len(state.Done) > 0 && state.Done[0].From == offset { // an earlier owner finished these
		offset, state.Done = state.Done[0].To, state.Done[1:]
	}
	if t := p.cause(); t != nil {
		state.Stuck, state.StuckSince = t.problem.Fix+" ("+t.problem.Cause+")", t.since.millis()
	}
	p.hold.describe(&state)
	return wire.Commit{Offset: offset, Metadata: progress.Encode(offset, state)}
}

// announceSuccesses emits the events of the first n spans that wait for a commit.
func (p *partition) announceSuccesses(n int) {
	if n == 0 || p.state == dropped {
		return
	}
	spans := p.unannounced[:n:n]
	p.unannounced = append([]span(nil), p.unannounced[n:]...)
	for _, s := range spans {
		p.release(s.chunk)
	}
	p.e.afterUnlock(func() {
		for _, s := range spans {
			for i := s.from; i < s.to; i++ {
				p.e.emit(Event{Outcome: Succeeded}, record{s.chunk, i})
			}
		}
	})
}
