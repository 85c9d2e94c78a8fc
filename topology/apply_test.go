package topology_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/topology"
)

func TestApplyRemovesDriftWhenManyRace(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.route.Delays = seconds(60, 120)
	f.create("", 3)
	f.create("-retry-0", 1, "retention.ms", "1000", "retention.bytes", "5000000")
	f.create(".DLT", 3)
	plan := f.plan()
	equal(t, "inspecting creates nothing", f.partitions("-retry-1"), 0)

	race(t, func() error { return plan.Apply(t.Context(), f.cluster) })
	equal(t, "plan afterwards", summary(f.plan()), nil)
	equal(t, "tier retention", f.setting("-retry-0", "retention.ms"), "691200000")
	equal(t, "dead-letter retention", f.setting(".DLT", "retention.ms"), "-1")
	equal(t, "partitions", f.partitions("-retry-0"), 3)
}

func TestAnOldPlanShortensNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create("", 1)
	f.create("-retry-0", 1, "retention.ms", "1000")
	plan := f.plan()
	_, err := f.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("-1")}}, f.route.Topic+"-retry-0")
	must(t, err)
	eventually(t, "the new retention", func() bool { return f.setting("-retry-0", "retention.ms") == "-1" })
	must(t, plan.Apply(t.Context(), f.cluster))
	equal(t, "retention", f.setting("-retry-0", "retention.ms"), "-1")
}

func TestApplyFollowsAMainTopicThatAppearedMeanwhile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.route.Partitions = 1
	plan := f.plan()
	f.create("", 4, "max.message.bytes", "3000000")
	must(t, plan.Apply(t.Context(), f.cluster))
	equal(t, "partitions", f.partitions(".DLT"), 4)
	equal(t, "size", f.setting(".DLT", "max.message.bytes"), "3065536")
}

func TestPlansOfTwoGroupsThatShareATier(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create("", 1)
	short := f.plan()
	f.route.Group, f.route.Delays = "shipping", []time.Duration{topology.MaxDelay}
	long := f.plan()
	for _, plan := range []topology.Plan{short, long, short} {
		must(t, plan.Apply(t.Context(), f.cluster))
	}
	equal(t, "retention of 38 days", f.setting("-retry-0", "retention.ms"), "3283200000")
}

func TestApplyReportsWhatItCannotFix(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create("", 1)
	f.create(".DLT", 1, "cleanup.policy", "compact")
	fails(t, f.plan().Apply(t.Context(), f.cluster), ".DLT is compacted")
	equal(t, "policy", f.setting(".DLT", "cleanup.policy"), "compact")
	equal(t, "the rest is done", f.partitions("-retry-0"), 1)
}

func TestCreationErrors(t *testing.T) {
	t.Parallel()
	for code, says := range map[*kerr.Error][]string{
		kerr.NotController:            nil,
		kerr.RequestTimedOut:          nil,
		kerr.TopicAlreadyExists:       nil,
		kerr.InvalidReplicationFactor: nil,
		kerr.PolicyViolation:          {"orders.DLT", "Policy Violation"},
		kerr.TopicAuthorizationFailed: {"lacks the Create ACL", "--create --topic orders-retry-2 --partitions 2", "--create --topic orders.DLT"},
	} {
		t.Run(code.Message, func(t *testing.T) {
			t.Parallel()
			fake, cluster := newFake(t)
			fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: code})
			state, _, err := topology.Provision(t.Context(), cluster, orders(), topology.Options{})
			if says != nil {
				fails(t, err, says...)
				return
			}
			must(t, err)
			equal(t, "partitions", state.Partitions("orders.DLT"), 2)
		})
	}
}
