package topology_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/reprise-kafka/reprise/topology"
)

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Whatever Validate accepts has legal, distinct names, and a plan that creates each of them.
func FuzzNames(f *testing.F) {
	f.Add("orders", "billing", "", "", "validation")
	f.Add("a.b", "g", "{topic}-retry-{ms?}", "{topic}-{name}-dlt", "x")
	f.Add("a", "g", "r{index}{index}.{group}", "{name}{topic}d", "x")
	f.Add("a", "g h", "{topic}{", "}{{name}", "")
	f.Fuzz(func(t *testing.T, topic, group, retry, deadLetter, name string) {
		r := topology.Route{
			Topic: topic, Group: group, Delays: seconds(1, 2, 2), DeadLetters: []string{name}, Partitions: 1,
			Names: topology.Names{Retry: retry, DeadLetter: deadLetter},
		}
		empty := topology.State{Route: r}
		if r.Validate() != nil {
			r.Tiers() // must not panic
			return
		}
		var names []string
		for _, stage := range empty.Stages() {
			if !legalTopic.MatchString(stage.Topic) || slices.Contains(names, stage.Topic) {
				t.Fatalf("%q is illegal or used twice", stage.Topic)
			}
			names = append(names, stage.Topic)
		}
		equal(t, "creations", len(topology.NewPlan(empty, topology.Options{}).Changes), len(names))
		equal(t, "stages once they exist", stateWith(r, names...).Stages(), empty.Stages())
	})
}
