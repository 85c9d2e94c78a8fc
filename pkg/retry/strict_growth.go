package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// strictState is what a pipeline knows of its hold topic.
//
// Adding partitions to the main topic moves keys, so a new record could pass one of its key that is held under another
// partition. Each commit therefore says under which partition count its keys were blocked, and no partition of the main
// topic is read until every older hold has emptied.
type strictState struct {
	topic           string // "" if there is none
	indexed, cached int    // bytes in all indexes and caches
	// The main topic's partition count, and the highest under which no keys are known to be left behind.
	partitions, cleared int
}

func (s *strictState) growing() bool { return s.cleared < s.partitions }

// findHoldTopic looks for a hold topic, which a process in Strict order may have made since this one started.
func (e *pipeline) findHoldTopic(commits map[int32]wire.Commit, partitions int) error {
	names := e.cfg.Route.HoldTopics()
	topics, err := e.client.Metadata(e.ctx, names...)
	if err != nil {
		return err
	}
	for _, name := range names {
		switch err = topics[name].Err; {
		case err == nil:
			e.locked(func(now instant) {
				e.strict.topic = name
				e.noteCount(oldestCount(commits, partitions)) // it may have grown while no process ran
				e.noteCount(partitions)
				e.noteHolds(commits, partitions, now)
			})
			return nil
		case !errors.Is(err, kafka.UnknownTopicOrPartition) && !errors.Is(err, kafka.TopicAuthorizationFailed):
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if e.cfg.Order != Strict {
		return nil
	}
	e.locked(e.repair)
	return fmt.Errorf("%s: %w", names[0], topics[names[0]].Err)
}

// holdTopicFits reports whether the hold topic has a partition, and under Strict adds it if not.
func (e *pipeline) holdTopicFits(ctx context.Context, name string, partition int32) (bool, error) {
	if topic, _ := e.client.Cached(name); int(partition) < len(topic.Leaders) {
		return true, nil
	}
	if e.cfg.Order != Strict {
		return false, nil
	}
	if err := topology.Grow(ctx, e.cfg.Cluster, e.cfg.Route); err != nil {
		return false, fmt.Errorf("%s needs as many partitions as %s: %w", name, e.cfg.Route.Topic, err)
	}
	return false, fmt.Errorf("%s is getting its partition %d", name, partition)
}

// confirmCount looks up the main topic's partition count after a fetch that has brought records from since the last
// look, as they may have been placed under a new one. If it cannot, the fetch has failed.
func (e *pipeline) confirmCount(r *request, deliveries []delivery) {
	newer := false
	for i, d := range deliveries {
		newer = newer || d.chunk != nil && d.next > r.asks[i].confirmed
	}
	if !newer {
		return
	}
	name := e.cfg.Route.Topic
	topics, err := e.client.Metadata(e.ctx, name)
	e.locked(func(instant) { e.noteCount(len(topics[name].Leaders)) })
	for i := range deliveries {
		if deliveries[i].confirmed = deliveries[i].end; err != nil {
			deliveries[i] = delivery{next: r.Partitions[i].Offset, err: err}
		}
	}
}

func (e *pipeline) noteCount(partitions int) {
	before := e.strict.partitions
	if e.cfg.Order != Strict || partitions <= before {
		return
	}
	if e.strict.partitions = partitions; before > 0 {
		e.afterUnlock(func() {
			e.log.Warn().Msgf("%s has grown from %d to %d partitions, which moves keys. Blocked keys are finished first, "+
				"but records that were still unread may be passed by newer ones of their key", e.cfg.Route.Topic, before, partitions)
		})
	}
}

// watchGrowth checks whether the holds from before the main topic grew have emptied.
func (e *pipeline) watchGrowth() {
	if e.cfg.Order != Strict {
		return
	}
	topic, _ := e.client.Recent(e.ctx, e.cfg.Route.Topic, 5*time.Second) // it has no partitions on an error
	var partitions int
	e.locked(func(instant) {
		if e.strict.topic != "" { // until then, the count under which keys were blocked is unknown
			e.noteCount(len(topic.Leaders))
		}
		if e.strict.growing() {
			partitions = e.strict.partitions
		}
	})
	if partitions == 0 {
		return
	}
	if commits, err := e.client.Committed(e.ctx, e.cfg.Route.Group, e.cfg.Route.Topic); err == nil {
		e.locked(func(now instant) { e.noteHolds(commits, partitions, now) })
	}
}

// oldestCount returns the lowest partition count that a commit names, or the present one.
func oldestCount(commits map[int32]wire.Commit, present int) int {
	for _, commit := range commits {
		if theirs := progress.Decode(commit.Offset, commit.Metadata).Partitions; theirs > 0 {
			present = min(present, theirs)
		}
	}
	return present
}

// noteHolds moves this process's emptied holds on to the new count, and resumes the main topic if all others have too.
func (e *pipeline) noteHolds(commits map[int32]wire.Commit, partitions int, now instant) {
	if !e.strict.growing() {
		return
	}
	waiting := oldestCount(commits, partitions) < partitions
	parts := e.lanes[mainLane].partitions
	for _, p := range parts {
		if h := p.hold; h != nil && h.partitions < partitions {
			if waiting = true; h.Keys() == 0 && h.tasks == 0 && p.open.len == 0 && p.streak == nil {
				h.partitions = partitions
				p.stage.commitSoon()
			}
		}
	}
	if !waiting {
		e.strict.cleared = partitions
	}
	for _, p := range parts {
		if waiting {
			p.report(ProblemOrder, -1, "the topic has grown while keys were blocked, and keys may have moved to other partitions",
				"nothing: it resumes when those keys are released", patience, now)
		} else {
			p.resolve(ProblemOrder)
			p.offer()
		}
	}
}
