package status_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/status"
)

func TestALiveRouteThenADeadOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	stop := f.run(retry.ByKey, func(_ context.Context, m *retry.Message) error {
		return map[string]error{"later": errors.New("busy"), "never": retry.Permanent(errors.New("bad"))}[string(m.Key)]
	})
	f.Produce(f.route.Topic, kafka.Message{Key: []byte("fine")}, kafka.Message{Key: []byte("later")}, kafka.Message{Key: []byte("never")})
	report := f.await("a retry and a dead letter", func(r status.Report) bool {
		return r.Stages[0].Backlog == 0 && r.Stages[1].Backlog == 1 && r.Stages[1].Members == 1 && r.DeadLetters.Open == 1
	})
	equal(t, "problems", kinds(report), nil)
	equal(t, "dead-letter stage", report.Stages[4].Backlog, 1)
	if due := report.Stages[1].NextDue; due.Before(f.now.Add(time.Minute)) || due.After(time.Now().Add(time.Minute+time.Second)) {
		t.Errorf("next due at %v, want a minute after the failure", due)
	}

	stop()
	_, err := f.reader.DeadLetters().Dismiss(t.Context(), deadletter.Selection{All: true}, deadletter.Options{By: "ana"})
	f.check(err)
	report = f.read()
	equal(t, "problems", kinds(report), []status.ProblemKind{status.ProblemUnread})
	equal(t, "open", report.DeadLetters.Open, 0)
}

func TestAWorkerSaysWhyItIsStuckOnlyWhileItLives(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	stop := f.run(retry.ByKey, func(_ context.Context, m *retry.Message) error {
		if m.Position().Offset == 0 {
			return nil
		}
		return retry.Down(errors.New("no database"))
	})
	f.Produce(f.route.Topic, kafka.Message{Key: []byte("a")}, kafka.Message{Key: []byte("a")})
	p := f.await("a stuck partition", func(r status.Report) bool { return len(r.Problems) == 1 && r.Problems[0].Kind == status.ProblemStuck }).Problems[0]
	equal(t, "position", p.Positions, []deadletter.Position{{Topic: f.route.Topic, Offset: 1}})
	if !strings.HasSuffix(p.Cause, "no database") || !strings.HasPrefix(p.Fix, "bring it back") || p.Since.Before(f.now) {
		t.Errorf("got %+v", p)
	}

	stop()
	f.commit(f.route.Group, f.route.Topic, 1, progress.Progress{Stuck: "an old reason", StuckSince: f.now.UnixMilli()})
	equal(t, "with no members", kinds(f.read()), []status.ProblemKind{status.ProblemUnread})
	f.joinForeign(f.route.Group, []string{f.route.Topic})
	equal(t, "with another client's members", kinds(f.read()), nil)
}

func TestBlockedKeys(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.read() // before the hold topic exists
	stop := f.run(retry.Strict, func(context.Context, *retry.Message) error { return errors.New("busy") })
	f.Produce(f.route.Topic, kafka.Message{Key: []byte("a")}, kafka.Message{Key: []byte("a")}, kafka.Message{Key: []byte("b")})
	report := f.await("held records", func(r status.Report) bool {
		return r.HeldRecords == 3 && r.Stages[0].Backlog == 0 && len(r.Stages) == 6
	})
	equal(t, "keys", report.BlockedKeys, 2)
	equal(t, "stale", report.BlockedStale, false)
	equal(t, "hold stage", []int64{report.Stages[5].Backlog, int64(report.Stages[5].Members)}, []int64{3, 1})
	equal(t, "problems", kinds(report), nil)
	equal(t, "has an age", report.BlockedSince.Before(f.now), false)

	stop()
	report = f.read()
	equal(t, "stale", report.BlockedStale, true)
	equal(t, "problems", kinds(report), []status.ProblemKind{status.ProblemUnread})
	equal(t, "topic", report.Problems[0].Topic, f.route.HoldTopic())
}

func TestSpringReadsATierUnderThePlainGroup(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	group := f.route.Group
	f.Produce(f.route.Topic, kafka.Message{Time: f.ago(time.Hour)})
	f.Produce(f.tier.Topic, retryDue(group, f.ago(3*time.Hour)), retryDue(group, f.ago(2*time.Hour)), retryDue(group, f.ago(time.Hour)))
	f.commit(group, f.tier.Topic, 2, progress.Progress{})
	sameTime(t, "resumed from the plain group", f.read().Stages[1].NextDue, f.ago(time.Hour))
	f.commit(f.tier.Group, f.tier.Topic, 1, progress.Progress{})
	sameTime(t, "the tier's own commit", f.read().Stages[1].NextDue, f.ago(2*time.Hour))

	f.joinForeign(group, []string{f.route.Topic, f.tier.Topic})
	report := f.read()
	equal(t, "group", report.Stages[1].Group, group)
	equal(t, "members", []int{report.Stages[0].Members, report.Stages[1].Members, report.Stages[2].Members}, []int{1, 1, 0})
	equal(t, "problems", kinds(report), []status.ProblemKind{status.ProblemBehind, status.ProblemOverdue})
	sameTime(t, "the live group's commit", report.Problems[1].Since, f.ago(time.Hour))
}

func TestRetriesInATierThatLeftTheRoute(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	last := f.route.Tiers()[2].Topic
	f.Produce(last, retryDue(f.route.Group, f.ago(time.Hour)))
	f.route.Delays = f.route.Delays[:1]
	f.reader = f.newReader(f.route)
	report := f.read()
	equal(t, "retired", report.Stages[3].Retired, true)
	equal(t, "problems", kinds(report), []status.ProblemKind{status.ProblemUnread})
	equal(t, "topic", report.Problems[0].Topic, last)
}

func TestOffsetsThatRetentionTook(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.Produce(f.route.Topic, kafka.Message{}, kafka.Message{}, kafka.Message{})
	f.commit(f.route.Group, f.route.Topic, 1, progress.Progress{})
	var before kadm.Offsets
	before.AddOffset(f.route.Topic, 0, 3, -1)
	_, err := f.admin.DeleteRecords(t.Context(), before)
	f.check(err)
	report := f.read()
	equal(t, "problems", kinds(report), []status.ProblemKind{status.ProblemExpired})
	equal(t, "offset", report.Problems[0].Positions[0].Offset, 1)
}

func TestACommitFromBeforeTheTopicWasMadeAgainDoesNotCount(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.Produce(f.route.Topic, kafka.Message{}, kafka.Message{})
	f.commit(f.route.Group, f.route.Topic, 500, progress.Progress{})
	equal(t, "backlog", f.read().Stages[0].Backlog, 2)
}
