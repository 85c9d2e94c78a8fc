package topology_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/topology"
)

func retiredIn(s topology.State) []topology.Stage {
	return slices.DeleteFunc(s.Stages(), func(stage topology.Stage) bool { return !stage.Retired })
}

func TestRetiredTopics(t *testing.T) {
	t.Parallel()
	spring, perGroup := topology.SpringNames(), topology.PerGroupNames()
	for name, c := range map[string]struct {
		names                  topology.Names
		existing, want, warned string
	}{
		"dropped tiers and rules": {existing: "orders-retry-10 orders-retry-9 orders-fraud.DLT", want: "orders-retry-9 orders-retry-10 orders-fraud.DLT"},
		"near misses":             {existing: "orders-retry orders-retry-07 orders-retry-x orders-retry-3x my-orders-retry-3 orders-eu-retry-3 ordersXDLT"},
		"a longer topic's":        {existing: "orders-eu orders-eu.DLT orders-eu-fraud.DLT"},
		"a deleted topic's":       {existing: "orders-eu-retry-0 orders-eu.DLT"},
		"another group's own":     {existing: "orders-shipping-retry-0 orders-shipping.DLT orders-shipping-fraud.DLT"},
		"another route's main":    {existing: "orders-retry-7 orders-retry-7-retry-0 orders-retry-7.DLT", warned: "orders-retry-7"},
		"Spring's":                {names: spring, existing: "orders-retry orders-retry-0 orders-retry-5000 orders-x-dlt", want: "orders-retry orders-retry-0 orders-retry-5000 orders-x-dlt"},
		"a Spring route's main":   {names: spring, existing: "orders-retry orders-retry-retry-1000 orders-retry-dlt", warned: "orders-retry"},
		"a former group's": {
			names:    perGroup,
			existing: "orders-billing-old-retry-0 orders-billing-old.DLT orders-billing-eu-retry-0 orders-billing-eu.DLT orders-shipping-retry-5",
			want:     "orders-billing-old-retry-0 orders-billing-old.DLT",
		},
		"named after another topic": {names: perGroup, existing: "orders-billing-old orders-billing-old-retry-0", warned: "orders-billing-old-retry-0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := orders()
			r.Names, r.FormerGroups = c.names, []string{"billing-old"}
			s := stateWith(r, strings.Fields(c.existing)...)
			equal(t, "retired", topicsOf(retiredIn(s)), c.want)
			equal(t, "warnings", findingTopics(topology.NewPlan(s, topology.Options{}).Warnings), c.warned)
		})
	}
}

func TestRetiredTierKeepsItsGroupAndDelay(t *testing.T) {
	t.Parallel()
	r := orders()
	equal(t, "by index", retiredIn(stateWith(r, "orders-retry-3")), []topology.Stage{{
		Kind: topology.Retry, Topic: "orders-retry-3", Group: "billing-retry-3", Delay: 10 * time.Minute, ResumeFrom: []string{"billing"}, Retired: true,
	}})
	r.Names = topology.SpringNames()
	equal(t, "by delay", retiredIn(stateWith(r, "orders-retry-5000"))[0].Delay, 5*time.Second)
	equal(t, "at most the limit", retiredIn(stateWith(r, "orders-retry-9999999999"))[0].Delay, topology.MaxDelay)
	r.Names, r.FormerGroups = topology.PerGroupNames(), []string{"old"}
	equal(t, "former group", retiredIn(stateWith(r, "orders-old-retry-0"))[0].Group, "old-retry-0")
}

func TestRetiredTierThatIsNotConsumedIsAWarning(t *testing.T) {
	t.Parallel()
	s := stateWith(orders(), "orders-retry-3", "orders-retry-4")
	edit(s, "orders-retry-3", func(topic *topology.Topic) { topic.ReadDenied = true })
	set(s, "orders-retry-4", "cleanup.policy=compact")
	equal(t, "retired", topicsOf(retiredIn(s)), "")
	plan := topology.NewPlan(s, topology.Options{})
	equal(t, "warnings", findingTopics(plan.Warnings), "orders-retry-3 orders-retry-4")
	equal(t, "refusals", findingTopics(plan.Refusals), "")
}
