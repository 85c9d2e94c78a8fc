package topology_test

import (
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/topology"
)

// These names are stored in clusters: a change would strand held records and marks.
func TestOwnTopicNamesAreStable(t *testing.T) {
	t.Parallel()
	r := orders()
	r.FormerGroups = []string{"team:old", "team/old"}
	equal(t, "hold", r.HoldTopics(), []string{"orders.hold.billing", "orders.hold.team-old-55498776e4c2", "orders.hold.team-old-945be050c71c"})
	equal(t, "marks", r.MarksTopic(), "orders.marks")
}

func TestHoldTopicsAreLegalAndDistinct(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 230)
	seen := map[string]bool{}
	for _, r := range []topology.Route{
		{Topic: "a-b", Group: "c"}, {Topic: "a", Group: "b-c"}, {Topic: "a", Group: "b c"}, {Topic: "a", Group: "bäc"},
		{Topic: long, Group: long + "1"}, {Topic: long, Group: long + "2"},
	} {
		must(t, r.Validate())
		if name := r.HoldTopic(); seen[name] || !legalTopic.MatchString(name) {
			t.Errorf("hold topic %q is illegal or used twice", name)
		}
		seen[r.HoldTopic()] = true
	}
}
