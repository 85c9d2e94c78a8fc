package topology_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/topology"
)

// stateWith is a cluster with the main topic and these others, all with Kafka's default settings.
func stateWith(r route, others ...string) topology.State {
	s := topology.State{Route: r, Topics: map[string]topology.Topic{}}
	for _, name := range append([]string{r.Topic}, others...) {
		s.Topics[name] = topology.Topic{Partitions: 6, Replicas: 3, Settings: map[string]topology.Setting{
			"cleanup.policy": {Value: "delete"}, "retention.ms": {Value: "604800000"}, "retention.bytes": {Value: "-1"},
			"max.message.bytes": {Value: "1048588"}, "segment.bytes": {Value: "1073741824"}, "min.insync.replicas": {Value: "2"},
		}}
	}
	return s
}

// provisioned is a cluster on which the route's plan has been carried out.
func provisioned(r route, o topology.Options) topology.State {
	s := stateWith(r)
	for _, change := range topology.NewPlan(s, o).Changes {
		s.Topics[change.Topic] = stateWith(r).Topics[r.Topic]
		for name, value := range change.Settings {
			set(s, change.Topic, name+"="+value)
		}
	}
	return s
}

func set(s topology.State, topic, assignment string) {
	name, value, _ := strings.Cut(assignment, "=")
	s.Topics[topic].Settings[name] = topology.Setting{Value: value, Chosen: true}
}

func edit(s topology.State, name string, change func(*topology.Topic)) {
	topic := s.Topics[name]
	change(&topic)
	s.Topics[name] = topic
}

func findingTopics(findings []topology.Finding) string {
	var names []string
	for _, f := range findings {
		names = append(names, f.Topic)
	}
	return strings.Join(names, " ")
}

// summary has a line for each entry of the plan.
func summary(p topology.Plan) (lines []string) {
	for _, c := range p.Changes {
		lines = append(lines, fmt.Sprintf("required=%v %v", c.Required, c))
	}
	for _, f := range p.Warnings {
		lines = append(lines, "warning "+f.String())
	}
	for _, f := range p.Refusals {
		lines = append(lines, "refusal "+f.String())
	}
	return lines
}

func TestPlanCreatesTopicsLikeTheMainTopic(t *testing.T) {
	t.Parallel()
	r := orders()
	r.Delays, r.Jitter, r.DeadLetters = []time.Duration{20 * time.Hour}, 0.5, []string{"fraud"}
	s := stateWith(r)
	set(s, "orders", "max.message.bytes=20000000")
	set(s, "orders", "cleanup.policy=compact")
	set(s, "orders", "compression.type=producer")
	const shape, limits = "partitions=6 replicas=3 cleanup.policy=", "max.message.bytes=20065536 "
	const forwarded = shape + "delete compression.type=producer " + limits + "min.insync.replicas=2 retention.bytes=-1 retention.ms="
	plan := topology.NewPlan(s, topology.Options{Strict: true})
	equal(t, "plan", summary(plan), []string{
		"required=true create orders-retry-0: " + forwarded + "777600000",
		"required=true create orders.DLT: " + forwarded + "-1",
		"required=true create orders-fraud.DLT: " + forwarded + "-1",
		"required=true create orders.hold.billing: " + shape + "compact compression.type=producer delete.retention.ms=3600000 " + limits +
			"min.cleanable.dirty.ratio=0.1 min.insync.replicas=2 segment.bytes=20065536 segment.ms=600000",
	})

	text, err := json.Marshal(plan)
	must(t, err)
	mentions(t, string(text), `"warnings":[]`)
	var back topology.Plan
	must(t, json.Unmarshal(text, &back))
	equal(t, "through JSON", back, plan)
}

func TestPlanFlagsDrift(t *testing.T) {
	t.Parallel()
	const tier, dlt, hold = "orders-retry-1", "orders.DLT", "orders.hold.billing"
	type change func(topology.State)
	with := func(topic, assignment string) change { return func(s topology.State) { set(s, topic, assignment) } }
	partitions := func(n int) change {
		return func(s topology.State) { edit(s, tier, func(topic *topology.Topic) { topic.Partitions = n }) }
	}
	become := func(name string, topic topology.Topic) change {
		return func(s topology.State) { s.Topics[name] = topic }
	}
	for _, c := range []struct {
		strict bool
		change change
		want   string // the start of the plan's only line; "" for a clean plan
	}{
		{true, func(topology.State) {}, ""},
		{false, with(tier, "retention.ms=-1"), ""},
		{false, with(tier, "retention.ms=604860000"), ""},
		{false, with(tier, "retention.ms=60000"), "required=true raise orders-retry-1 to retention.ms=691200000"},
		{false, with(tier, "retention.ms=60001"), "required=false raise orders-retry-1 to retention.ms=691200000"},
		{false, with(tier, "retention.bytes=1000"), "required=false raise orders-retry-1 to retention.bytes=-1"},
		{false, with(tier, "cleanup.policy=compact,delete"), "refusal topic orders-retry-1 is compacted"},
		{false, with(dlt, "cleanup.policy=compact"), "refusal topic orders.DLT is compacted"},
		{false, with(dlt, "retention.ms=1000"), ""},
		{false, func(s topology.State) { s.Topics[dlt].Settings["retention.ms"] = topology.Setting{Value: "1000"} }, "required=false raise orders.DLT to retention.ms=-1"},
		{false, with(dlt, "max.message.bytes=1114123"), "required=false raise orders.DLT to max.message.bytes=1114124"},
		{false, with(dlt, "max.message.bytes=9000000"), ""},
		{false, with(dlt, "min.insync.replicas=1"), "required=false raise orders.DLT to min.insync.replicas=2"},
		{false, func(s topology.State) {
			set(s, dlt, "min.insync.replicas=1")
			edit(s, dlt, func(topic *topology.Topic) { topic.Replicas = 1 })
		}, "warning topic orders.DLT has a replication factor of 1"},
		{false, partitions(1), "required=false grow orders-retry-1 to 6"},
		{true, partitions(1), "required=true grow orders-retry-1 to 6"},
		{false, partitions(7), "warning topic orders-retry-1 has 7 partitions"},
		{true, partitions(7), "refusal topic orders-retry-1 has 7 partitions"},
		{true, with(hold, "cleanup.policy=compact,delete"), "refusal topic orders.hold.billing deletes records"},
		{true, with(hold, "segment.bytes=1048576"), "required=false raise orders.hold.billing to segment.bytes=1114124"},
		{true, func(s topology.State) {
			set(s, hold, "cleanup.policy=delete")
			set(s, hold, "retention.ms=-1")
		}, "warning topic orders.hold.billing is not compacted"},
		{false, become(hold, topology.Topic{Hidden: true}), ""},
		{true, become(hold, topology.Topic{Hidden: true}), "refusal topic orders.hold.billing is hidden"},
		{false, become("orders", topology.Topic{}), "refusal topic orders does not exist"},
		{false, become(dlt, topology.Topic{Partitions: 6, Replicas: 3}), "warning topic orders.DLT has settings that we may not read"},
		{false, become("orders.marks", stateWith(orders()).Topics["orders"]), "warning topic orders.marks deletes records"},
		{false, func(s topology.State) {
			s.Topics["orders_DLT"] = s.Topics[dlt]
			delete(s.Topics, dlt)
		}, "refusal topic orders.DLT does not exist, and cannot beside orders_DLT"},
	} {
		o := topology.Options{Strict: c.strict}
		s := provisioned(orders(), o)
		c.change(s)
		plan := topology.NewPlan(s, o)
		lines := summary(plan)
		if len(lines) > 1 || plan.Clean() != (c.want == "") || !strings.HasPrefix(strings.Join(lines, ""), c.want) {
			t.Errorf("plan is %q, want only %q", lines, c.want)
		}
	}
}

func TestPlanNeverGrowsTheMainTopic(t *testing.T) {
	t.Parallel()
	r := orders()
	r.Partitions = 12
	plan := topology.NewPlan(provisioned(r, topology.Options{}), topology.Options{})
	equal(t, "changes", len(plan.Changes), 0)
	equal(t, "warnings", findingTopics(plan.Warnings), "orders")
}

func TestPlanWarnsOfAnotherTopicsName(t *testing.T) {
	t.Parallel()
	r := orders()
	r.DeadLetters = []string{"eu"}
	equal(t, "warnings", findingTopics(topology.NewPlan(stateWith(r, "orders-eu"), topology.Options{}).Warnings), "orders-eu.DLT")
}

func TestFormerGroupsHoldTopicIsAdopted(t *testing.T) {
	t.Parallel()
	strict := topology.Options{Strict: true}
	s := provisioned(route{Topic: "orders", Group: "old"}, strict)
	s.Route = route{Topic: "orders", Group: "billing", FormerGroups: []string{"older", "old"}}
	equal(t, "plan", summary(topology.NewPlan(s, strict)), nil)
	stages := s.Stages()
	equal(t, "hold", stages[len(stages)-1], topology.Stage{
		Kind: topology.Hold, Topic: "orders.hold.old", Group: "billing.hold", ResumeFrom: []string{"older.hold", "old.hold"},
	})

	s.Topics["orders.hold.billing"] = s.Topics["orders.hold.old"]
	equal(t, "ours wins", topicsOf(s.Stages()[len(stages)-1:]), "orders.hold.billing")
	equal(t, "warnings", findingTopics(topology.NewPlan(s, strict).Warnings), "orders.hold.old")
}
