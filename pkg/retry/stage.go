package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/group"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// After the drain time, how long to wait for cancelled calls to return, for forwards, and for the last commit.
const (
	cancelGrace = 2 * time.Second
	flushTime   = 5 * time.Second
	commitTime  = 10 * time.Second
)

// stage is one topic of a pipeline, and this process's membership of the group that reads it.
type stage struct {
	topology.Stage
	e      *pipeline
	lane   *lane
	member *group.Member

	startup    chan error    // gets how it ended
	progressed chan struct{} // there is something to commit
	committing chan struct{} // held from reading the offsets until they are stored

	// Guarded by the pipeline's lock.
	partitions      map[int32]*partition
	lines           map[int32]map[lineKey]*line // outlive a partition, as a call that ignores its context may
	joined          bool
	dirty           bool
	topicID         wire.TopicID // when a partition was last opened
	remade          bool         // the topic has been deleted in this process's time
	verifying       bool
	firstPartitions int // the topic's count when a group that starts at Latest first ran
	stats           StageStats
	membership      trouble
	commits         trouble
}

func (e *pipeline) newStage(of topology.Stage) *stage {
	s := &stage{
		Stage: of, e: e, lane: e.lanes[retryLane], stats: newStageStats(of.Topic),
		startup: make(chan error, 1), progressed: make(chan struct{}, 1), committing: make(chan struct{}, 1),
		partitions: map[int32]*partition{}, lines: map[int32]map[lineKey]*line{},
	}
	if of.Kind == topology.Main {
		s.lane = e.lanes[mainLane]
	}
	instance := e.cfg.InstanceID
	if instance != "" { // routes on different topics may share a group
		instance += "-" + of.Topic
	}
	s.member = group.New(e.client, group.Config{
		Group: of.Group, Topic: of.Topic, InstanceID: instance,
		Log:              e.cfg.Logger.With().Str("topic", of.Topic).Str("group", of.Group).Logger(),
		SessionTimeout:   e.cfg.SessionTimeout,
		RebalanceTimeout: e.cfg.Drain + cancelGrace + flushTime + commitTime + 15*time.Second,
		Assigned:         s.assigned, Revoked: s.revoked, Lost: s.lost, Health: s.health,
	})
	return s
}

// run consumes until ctx ends, then drains and leaves the group.
func (s *stage) run(ctx context.Context) error {
	s.e.background.Go(s.commitLoop)
	return s.member.Run(ctx)
}

func (s *stage) assigned(ids []int32) {
	s.e.locked(func(instant) { s.own(ids, false) })
}

// own starts a spell of owning the partitions.
func (s *stage) own(ids []int32, fromStart bool) {
	parts := make([]*partition, len(ids))
	for i, id := range ids {
		if s.lines[id] == nil {
			s.lines[id] = map[lineKey]*line{}
		}
		p := &partition{
			e: s.e, stage: s, lane: s.lane, lines: s.lines[id],
			source: &source{kind: s.Kind, topic: s.Topic, partition: id, groups: groupsOf(s.e.cfg.Route)},
		}
		p.ctx, p.cancel = context.WithCancel(s.e.ctx)
		parts[i], s.partitions[id] = p, p
	}
	s.lane.partitions = append(s.lane.partitions, parts...)
	s.e.background.Go(func() { s.open(parts, fromStart) })
}

// reopen begins afresh with partitions whose state no longer fits their topic, and reports whether any was active.
func (s *stage) reopen(parts []*partition, fromStart bool, now instant) bool {
	var ids []int32
	for _, p := range parts {
		if p.state == active {
			p.drop(now)
			ids = append(ids, p.source.partition)
		}
	}
	if len(ids) > 0 {
		s.e.sweep()
		s.own(ids, fromStart)
	}
	return len(ids) > 0
}

// revoked drains the partitions: running calls finish or are cancelled, forwards are flushed and progress is committed.
func (s *stage) revoked(ids []int32) {
	e := s.e
	var parts []*partition
	e.locked(func(now instant) {
		parts = s.owned(ids)
		for _, p := range parts {
			p.stop(now)
		}
	})
	calling := func(p *partition) bool { return p.running > 0 }
	if !e.await(parts, e.cfg.Drain, calling) {
		e.locked(func(now instant) {
			for _, p := range parts {
				p.interrupt(now)
			}
		})
		if !e.await(parts, cancelGrace, calling) {
			e.log.Warn().Msgf("a handler call for %s ignores its context; its record will be delivered again", s.Topic)
		}
	}
	if !e.await(parts, flushTime, func(p *partition) bool { return p.forwards > 0 }) {
		e.log.Warn().Msgf("some failed records of %s could not be forwarded; they will be delivered again", s.Topic)
	}
	if err := s.commit(); err != nil {
		e.log.Warn().Err(err).Msgf("cannot commit %s before giving it up; some records will be delivered again", s.Topic)
	}
	s.lost(ids)
}

func (s *stage) lost(ids []int32) {
	s.e.locked(func(now instant) {
		for _, p := range s.owned(ids) {
			p.drop(now)
		}
		s.e.sweep()
	})
}

func (s *stage) owned(ids []int32) []*partition {
	var parts []*partition
	for _, id := range ids {
		if p := s.partitions[id]; p != nil {
			parts = append(parts, p)
		}
	}
	return parts
}

// await waits until no draining partition is busy, and reports whether that came about within the limit.
func (e *pipeline) await(parts []*partition, limit time.Duration, busy func(*partition) bool) bool {
	expired := false
	timer := time.AfterFunc(limit, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		expired = true
		e.settled.Broadcast()
	})
	defer timer.Stop()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range parts {
		for p.state == draining && busy(p) {
			if expired {
				return false
			}
			e.settled.Wait()
		}
	}
	return true
}

// health hears how each try to join the group ended.
func (s *stage) health(err error) {
	s.e.locked(func(now instant) {
		if err == nil {
			s.membership.clear(s.e)
			s.joined = true
			s.checkReady()
			return
		}
		s.report(&s.membership, "cannot join group", err, now)
		if errors.Is(err, kafka.UnknownTopicOrPartition) && !s.Retired {
			s.e.repair(now)
		}
		if patienceFor(err) == 0 {
			s.endStartup(fmt.Errorf("cannot join group %s: %w; %s", s.Group, err, s.groupFix(err)))
		}
	})
}

// checkReady ends the stage's startup once it has joined and, where that depends on the moment, knows where to begin.
func (s *stage) checkReady() {
	if !s.joined {
		return
	}
	if s.Kind == topology.Main && s.e.cfg.Start == Latest {
		for _, p := range s.partitions {
			if p.state == opening {
				return
			}
		}
	}
	s.endStartup(nil)
}

func (s *stage) endStartup(err error) {
	select {
	case s.startup <- err:
	default:
	}
}

func (s *stage) report(t *trouble, what string, err error, now instant) {
	t.minor = s.Retired
	t.raise(s.e, Problem{
		Kind: ProblemGroup, Topic: s.Topic, Partition: -1, Offset: -1,
		Cause: fmt.Sprintf("%s %s: %v", what, s.Group, err), Fix: s.groupFix(err),
	}, patienceFor(err), now)
}

func (s *stage) groupFix(err error) string {
	switch {
	case errors.Is(err, kafka.GroupAuthorizationFailed):
		return "allow this principal to read group " + s.Group
	case errors.Is(err, kafka.InvalidSessionTimeout):
		return "set SessionTimeout between the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms"
	case errors.Is(err, kafka.InconsistentGroupProtocol):
		return "its other members must offer the range or the cooperative-sticky assignor"
	}
	return readFix(s.Topic, err)
}
