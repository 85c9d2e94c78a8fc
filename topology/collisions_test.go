package topology_test

import (
	"testing"

	"github.com/reprise-kafka/reprise/topology"
)

func TestValidateRoutes(t *testing.T) {
	t.Parallel()
	shared := topology.Names{DeadLetter: "dead-letters"}
	for name, c := range map[string]struct {
		a, b route
		says string // "" if they may run together
	}{
		"two groups on a topic":  {orders(), route{Topic: "orders", Group: "shipping", Delays: seconds(1, 2, 3, 4)}, ""},
		"one group, two topics":  {orders(), route{Topic: "orders-eu", Group: "billing"}, ""},
		"a route on another DLT": {orders(), route{Topic: "orders.DLT", Group: "audit"}, ""},
		"invalid on its own":     {orders(), route{Topic: "orders", Group: "billing", Attempts: -1}, ""},
		"the same twice":         {orders(), orders(), "its own group"},
		"former group is live":   {orders(), route{Topic: "orders", Group: "new", FormerGroups: []string{"billing"}}, "both would handle"},
		"main is a tier":         {orders(), route{Topic: "orders-retry-1", Group: "x"}, "is also route"},
		"main looks like a tier": {orders(), route{Topic: "orders-retry-7", Group: "x"}, "would be consumed"},
		"dot and underscore":     {route{Topic: "a.b", Group: "x"}, route{Topic: "a_b", Group: "x"}, "'.' from '_'"},
		"hold topics":            {route{Topic: "a", Group: "x.y"}, route{Topic: "a", Group: "x_y"}, "'.' from '_'"},
		"named DLT":              {route{Topic: "order", Group: "x", DeadLetters: []string{"placed"}}, route{Topic: "order-placed", Group: "x"}, "order-placed.DLT"},
		"one DLT for two topics": {route{Topic: "a", Group: "x", Names: shared}, route{Topic: "b", Group: "x", Names: shared}, "dead-letters"},
		"per-group tier":         {route{Topic: "a", Group: "b", Names: topology.PerGroupNames()}, route{Topic: "a-b", Group: "x"}, "a-b-retry-0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, err := range []error{topology.ValidateRoutes(c.a, c.b), topology.ValidateRoutes(c.b, c.a)} {
				if c.says == "" {
					must(t, err)
				} else {
					fails(t, err, "Routes[1].", c.says)
				}
			}
		})
	}
}
