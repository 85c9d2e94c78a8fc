package topology_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/topology"
)

type route = topology.Route

func TestValidateNamesTheField(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fields, says string
		change       func(*route)
	}{
		{"Route.Topic Route.Group", "required", func(r *route) { *r = route{} }},
		{"Route.Topic", `holds ' '`, func(r *route) { r.Topic = "order placed" }},
		{"Route.Topic", "not a legal", func(r *route) { r.Topic = ".." }},
		{"Route.Topic", "250 bytes", func(r *route) { r.Topic = strings.Repeat("x", 250) }},
		{"Route.Names.Retry", "251 bytes", func(r *route) { r.Topic = strings.Repeat("x", 243) }},
		{"Route.Group", "invisible", func(r *route) { r.Group = "\ufeffbilling" }},
		{"Route.Group", "space", func(r *route) { r.Group = "billing " }},
		{"Route.Group", "puts the group in topic names", func(r *route) { r.Group, r.Names = "a:b", topology.PerGroupNames() }},
		{"Route.Delays[0] Route.Delays[2]", "30 days", func(r *route) { r.Delays = []time.Duration{-1, topology.MaxDelay, topology.MaxDelay + 1} }},
		{"Route.Delays[0]", "unit", func(r *route) { r.Delays = []time.Duration{1000} }},
		{"Route.Delays", "101 retry topics", func(r *route) { r.Delays = topology.Fixed(time.Second, 101) }},
		{"Route.Attempts", "-1", func(r *route) { r.Attempts = -1 }},
		{"Route.Attempts", "Route.Delays unused", func(r *route) { r.Attempts, r.Delays = 3, seconds(1, 2, 4) }},
		{"Route.Attempts", "empty list", func(r *route) { r.Attempts, r.Delays = 3, []time.Duration{} }},
		{"Route.GiveUpAfter", "Route.Attempts", func(r *route) { r.Attempts, r.GiveUpAfter = 1, time.Hour }},
		{"Route.Jitter Route.GiveUpAfter Route.Partitions", "0 to 1", func(r *route) { r.Jitter, r.GiveUpAfter, r.Partitions = 20, -1, -1 }},
		{"Route.Jitter", "NaN", func(r *route) { r.Jitter = math.NaN() }},
		{"Route.FormerGroups[0] Route.FormerGroups[2]", "twice", func(r *route) { r.FormerGroups = []string{"billing", "a", "a"} }},
		{"Route.DeadLetters[0] Route.DeadLetters[1]", "empty", func(r *route) { r.DeadLetters = []string{"", "a/b"} }},
		{"Route.DeadLetters[1]", "'.' from '_'", func(r *route) { r.DeadLetters = []string{"a.b", "a_b"} }},
		{"Route.Names.Retry", "{index}, {ms}", func(r *route) { r.Names.Retry = "{topic}-retry-{i}" }},
		{"Route.Names.Retry", "may hold only", func(r *route) { r.Names.Retry = "{topic}-retry-{index" }},
		{"Route.Names.Retry", "wait behind", func(r *route) { r.Names.Retry = "{topic}-retry" }},
		{"Route.Names.Retry", "unrelated topics", func(r *route) { r.Names.Retry = "{topic}-{index}" }},
		{"Route.Names.DeadLetter", `write "{topic}-dlt"`, func(r *route) { r.Names.DeadLetter = "-dlt" }},
		{"Route.Names.DeadLetter", "main topic", func(r *route) { r.Names.DeadLetter = "{topic}" }},
		{"Route.Names.DeadLetter", "retry topic", func(r *route) { r.Names.DeadLetter = "{topic}-retry-1" }},
		{"Route.Names.DeadLetter", "marks topic", func(r *route) { r.Names.DeadLetter = "{topic}_marks" }},
		{"Route.Names.DeadLetter", "needs {name}", func(r *route) { r.Names.DeadLetter, r.DeadLetters = "{topic}-dead", []string{"a"} }},
	} {
		t.Run(c.fields+" "+c.says, func(t *testing.T) {
			t.Parallel()
			r := orders()
			c.change(&r)
			fails(t, r.Validate(), c.says)
			equal(t, "fields", fields(t, r.Validate()), c.fields)
		})
	}
}

func TestValidateAcceptsTheLimits(t *testing.T) {
	t.Parallel()
	must(t, route{
		Topic: strings.Repeat("x", 241), Group: "équipe: billing", Delays: []time.Duration{0, time.Millisecond, topology.MaxDelay},
		Attempts: math.MaxInt, Jitter: 1, Partitions: 10_000,
	}.Validate())
	must(t, route{Topic: "a", Group: "b", Names: topology.SpringNames(), Delays: topology.Fixed(time.Second, 1000)}.Validate())
}
