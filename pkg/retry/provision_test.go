package retry_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func (r *rig) number(topic, setting string) int64 {
	r.t.Helper()
	n, err := strconv.ParseInt(r.setting(topic, setting), 10, 64)
	must(r.t, err)
	return n
}

func TestRunCreatesTopicsInTheImageOfTheMainTopic(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, time.Minute, 10*day)
	r.configure(r.topic, "max.message.bytes", "3000000")
	r.configure(r.topic, "cleanup.policy", "compact")
	r.start(succeed).ready()

	for topic, keep := range map[string]time.Duration{r.tier(0): time.Minute + 7*day, r.tier(1): 17 * day, r.dlt(): 0} {
		equal(t, "partitions of "+topic, r.partitions(topic), 3)
		equal(t, "policy of "+topic, r.setting(topic, "cleanup.policy"), "delete")
		equal(t, "room for headers in "+topic, r.number(topic, "max.message.bytes") > 3_000_000+8000, true)
		equal(t, "size limit of "+topic, r.number(topic, "retention.bytes"), -1)
		if retention := r.number(topic, "retention.ms"); keep == 0 && retention != -1 || keep > 0 && retention < keep.Milliseconds() {
			t.Errorf("%s has retention.ms=%d", topic, retention)
		}
	}
}

func TestRunCopiesTheMainTopicsDurability(t *testing.T) {
	t.Parallel()
	r, _ := newFakeRig(t, 3, 1)
	r.cfg.Route.Topic = "replicated"
	_, err := r.admin.CreateTopic(t.Context(), 1, 2, map[string]*string{"min.insync.replicas": new("2")}, "replicated")
	must(t, err)
	r.start(succeed).ready()

	for _, topic := range []string{r.tier(0), r.dlt()} {
		topics, err := r.admin.ListTopics(t.Context(), topic)
		must(t, err)
		equal(t, "replicas of "+topic, topics[topic].Partitions.NumReplicas(), 2)
		equal(t, "in sync in "+topic, r.setting(topic, "min.insync.replicas"), "2")
	}
}

func TestRunCreatesTheMainTopicOnlyWhenGivenACount(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	missing := r.Unique("missing")
	r.cfg.Route.Topic = missing
	contains(t, startupError(t, r.cfg), missing, "does not exist")
	equal(t, "topics created", r.partitions(missing)+r.partitions(r.tier(0))+r.partitions(r.dlt()), 0)

	r.cfg.Route.Partitions = 2
	r.start(succeed).ready()
	equal(t, "partitions", r.partitions(missing), 2)
}

func TestRunRefusesTopicsThatWouldLoseRecords(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ suffix, setting, value string }{
		"compacted tier":         {"-retry-0", "cleanup.policy", "compact"},
		"compacted dead letters": {".DLT", "cleanup.policy", "compact,delete"},
		"retention of the delay": {"-retry-0", "retention.ms", "3600000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, time.Hour)
			topic := r.topic + c.suffix
			r.createTopic(topic, 1, c.setting, c.value)
			contains(t, startupError(t, r.cfg), topic, c.setting)
			equal(t, "setting", r.setting(topic, c.setting), c.value)
		})
	}
}

func TestRunWarnsOfOtherDriftAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.createTopic(r.tier(0), 5, "retention.ms", "86400000")
	r.createTopic(r.dlt(), 1, "retention.ms", "-1")
	r.send(msgOn(1, "k", "v"))
	p := r.start(fail)

	p.awaitEvents(retry.DeadLettered, 1)
	equal(t, "level", p.awaitLog("retention.ms=86400000")["level"], "warn")
	equalLists(t, "partitions", []int{r.partitions(r.tier(0)), r.partitions(r.dlt())}, 5, 1)
	equalLists(t, "retention", []int64{r.number(r.tier(0), "retention.ms"), r.number(r.dlt(), "retention.ms")}, 86_400_000, -1)
}

func TestWithoutTheRightToCreateRunUsesWhatExistsOrNamesTheRest(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.createTopic(r.tier(0), 1)
	denied := refuse(fake, kmsg.CreateTopics, "", kerr.TopicAuthorizationFailed)
	contains(t, startupError(t, r.cfg), r.dlt(), "Create")

	denied.Remove()
	r.createTopic(r.dlt(), 1)
	refuse(fake, kmsg.CreateTopics, "", kerr.TopicAuthorizationFailed)
	r.send(msg("k", "v"))
	r.start(fail).awaitEvents(retry.DeadLettered, 1)
}

func TestManyInstancesStartAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	for _, p := range []*process{r.start(fail), r.start(fail), r.start(fail), r.start(fail)} {
		p.ready()
	}
	r.send(numbered(2, 2)...)
	equal(t, "dead letters", len(r.Await(r.dlt(), 2)), 2)
}

func TestARetiredTierIsStillConsumedAtItsDueTimes(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, soon, soon, never)
	r.provision()
	retired := r.cfg.Route.Tiers()[2]
	due := time.Now().Add(2 * time.Second).Truncate(time.Millisecond)
	r.Produce(retired.Topic,
		dueAt(msg("a", "overdue"), time.Now().Add(-time.Minute)),
		withHeader(dueAt(msg("b", "fails"), time.Now()), attemptsHeader, int32Bytes(4)),
		dueAt(msg("c", "later"), due),
	)
	r.cfg.Route.Delays = []time.Duration{soon}
	p := r.start(func(_ context.Context, m *retry.Message) error {
		return map[string]error{"fails": errBoom}[string(m.Value)]
	})

	calls := p.awaitCalls(3)
	equal(t, "last call", string(calls[2].Value), "later")
	notBefore(t, "it", calls[2].began, due)
	equal(t, "dead letter", string(r.Await(r.dlt(), 1)[0].Value), "fails")
	r.awaitCommit(retired, 0, 3)
}

func TestARetiredTierThatWeMayNotReadIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	retired := r.topic + "-retry-5"
	r.createTopic(retired, 1)
	refuse(fake, kmsg.Fetch, retired, kerr.TopicAuthorizationFailed)
	r.send(msg("k", "v"))
	p := r.start(failFirst())

	equal(t, "level", p.awaitLog("allow this principal to read " + retired)["level"], "warn")
	p.ready().awaitEvents(retry.Succeeded, 1)
	equal(t, "problems", len(p.Stats().Problems), 0)
}

func TestARouteWithoutRetriesStillReadsItsFirstRetryTopic(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.Delays = []time.Duration{}
	r.send(msg("k", "dies"))
	p := r.start(failFirst("dies"))
	equal(t, "attempts", p.awaitEvents(retry.DeadLettered, 1)[0].Attempt, 1)

	r.Produce(r.topic+"-retry-0", dueAt(msg("k", "replayed"), time.Now()))
	equalLists(t, "calls", values(p.awaitCalls(2)), "dies", "replayed")
}
