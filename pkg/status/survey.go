package status

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/backlog"
	"github.com/reprise-kafka/reprise/pkg/internal/group"
	"github.com/reprise-kafka/reprise/pkg/internal/timing"
	"github.com/reprise-kafka/reprise/topology"
)

// survey is what the brokers say of one stage, before it is summed up.
type survey struct {
	topology.Stage // with the group that is alive, if any, as Group
	group.Census
	count     int           // of partitions; 0 if the topic is missing
	retention time.Duration // 0 for none, or if unknown
	heads     []head        // by partition; none for a topic that the route has no position in
}

func (r *Reader) survey(ctx context.Context, stage topology.Stage, now time.Time) (s survey, err error) {
	topic := r.state.Topics[stage.Topic]
	s = survey{Stage: stage, count: topic.Partitions}
	if ms, err := strconv.ParseInt(topic.Settings["retention.ms"].Value, 10, 64); err == nil && ms > 0 && ms < centuryMillis {
		s.retention = time.Duration(ms) * time.Millisecond
	}
	if stage.Kind == topology.Hold {
		return s, nil // the main topic's commits tell of it
	}

	err = r.findMembers(ctx, &s)
	if stage.Kind == topology.DeadLetter && (errors.Is(err, kafka.GroupAuthorizationFailed) || err == nil && !s.ours()) {
		return s, nil // most routes have no dead-letter handler, and so no ACL for its group
	}
	if err != nil {
		return s, err
	}
	partitions, err := backlog.Read(ctx, r.client, s.Stage)
	if s.count = len(partitions); errors.Is(err, kafka.UnknownTopicOrPartition) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	s.heads = resume(r.heads[stage.Topic], partitions)
	if stage.Kind == topology.DeadLetter {
		return s, nil
	}
	if stage.Kind == topology.Main && topic.ReadDenied { // an operator need not be allowed to see its records
		for i := range s.heads {
			s.heads[i].found = true
		}
	}
	finder := headFinder{client: r.client, route: r.route, stage: stage, now: now, until: now.Add(r.budget)}
	return s, finder.find(ctx, s.heads)
}

const centuryMillis = 100 * 365 * 24 * 60 * 60 * 1000

// findMembers looks in the stage's group, then in those that it resumes from. One that is alive goes first, since
// its commits are the ones that move.
func (r *Reader) findMembers(ctx context.Context, s *survey) error {
	groups := slices.Concat([]string{s.Group}, s.ResumeFrom)
	for i, name := range groups {
		census, err := group.TakeCensus(ctx, r.client, name, s.Topic, i == 0)
		if err != nil && (i == 0 || !errors.Is(err, kafka.GroupAuthorizationFailed)) {
			return err
		}
		if census.Members > 0 || census.Unknown {
			s.Census, s.Group, s.ResumeFrom = census, name, slices.Delete(groups, i, i+1)
			break
		}
	}
	return nil
}

func (s *survey) alive() bool { return s.Members > 0 || s.Unknown }

// ours reports whether a worker is alive that keeps the commits' metadata true.
func (s *survey) ours() bool { return s.Members > 0 && !s.Foreign }

// add sums up the surveys, of which the first is the main topic's.
func (r *Report) add(surveys []survey) {
	main := &surveys[0]
	for _, h := range main.heads {
		r.BlockedKeys += h.BlockedKeys
		r.HeldRecords += h.HeldRecords
		r.BlockedSince = timing.Earlier(r.BlockedSince, atMillis(h.BlockedSince))
	}
	r.BlockedStale = r.HeldRecords > 0 && !main.ours()

	for _, s := range surveys {
		if s.Kind == topology.Hold && main.ours() {
			s.Census = main.Census
		}
		if s.Kind == topology.Hold {
			s.Group = main.Group
		}
		stage := r.summarize(s)
		r.Stages = append(r.Stages, stage)
		r.Problems = append(r.Problems, problemsOf(s, stage, r.At)...)
	}
}

func (r *Report) summarize(s survey) Stage {
	stage := Stage{
		Kind: s.Kind, Topic: s.Topic, Group: s.Group, Delay: s.Delay, Retired: s.Retired,
		Partitions: s.count, Members: s.Members, MembersUnknown: s.Unknown,
	}
	var oldest time.Time
	switch s.Kind {
	case topology.Hold:
		stage.Backlog, stage.Oldest = int64(r.HeldRecords), r.BlockedSince
	case topology.DeadLetter:
		stage.Backlog, stage.Partial = int64(r.DeadLetters.ByTopic[s.Topic]), r.DeadLetters.Partial
		oldest = r.DeadLetters.Oldest
	default:
		for _, h := range s.heads {
			stage.Backlog += h.backlog()
			stage.Oldest, stage.NextDue = timing.Earlier(stage.Oldest, h.oldest), timing.Earlier(stage.NextDue, h.due)
			stage.Partial = stage.Partial || !h.settled()
		}
		oldest = stage.Oldest
	}
	if stage.Backlog > 0 && s.retention > 0 && !oldest.IsZero() {
		stage.Expires = oldest.Add(s.retention)
	}
	return stage
}

// atMillis gives the zero time for a timestamp that is absent or no date, as when a producer wrote nanoseconds.
func atMillis(ms int64) time.Time {
	if ms <= 0 || ms > 3*centuryMillis {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
