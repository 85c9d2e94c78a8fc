package retry_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

func TestRecordsTravelThroughTheNamedTopicsAndGroups(t *testing.T) {
	t.Parallel()
	growing := topology.Exponential(10*time.Millisecond, 2, 20*time.Millisecond, 3)
	for name, c := range map[string]struct {
		names          topology.Names
		delays         []time.Duration
		topics, groups string // of each stop, with T for the topic and G for the group
	}{
		"default": {topology.Names{}, growing[:2], "T-retry-0 T-retry-1 T.DLT", "G-retry-0 G-retry-1 G.DLT"},
		"spring": {topology.SpringNames(), growing,
			"T-retry-10 T-retry-20 T-retry-20 T-dlt", "G-retry-10 G-retry-20 G-retry-20 G-dlt"},
		"spring, fixed": {topology.SpringNames(), growing[1:], "T-retry T-retry T-dlt", "G-retry G-retry G-dlt"},
		"per group":     {topology.PerGroupNames(), growing[:1], "T-G-retry-0 T-G.DLT", "G-retry-0 G.DLT"},
		"custom": {topology.Names{Retry: "{topic}.again.{ms}", DeadLetter: "{topic}.dlq.{name}"}, growing[:1],
			"T.again.10 T.dlq", "G.again.10 G.dlq"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, c.delays...)
			r.cfg.Route.Names, r.cfg.DeadLetterHandler = c.names, succeed
			r.send(msg("k", "v"))
			p := r.start(fail)

			expand := func(list string) []string {
				return strings.Fields(strings.NewReplacer("DLT", "DLT", "T", r.topic, "G", r.cfg.Route.Group).Replace(list))
			}
			topics, groups := expand(c.topics), expand(c.groups)
			dead := p.awaitEvents(retry.DeadLettered, 1)[0]
			var stops []string
			for _, c := range p.calls()[1:] {
				stops = append(stops, c.Position().Topic)
			}
			equalLists(t, "stops", append(stops, dead.To), topics...)
			for i, topic := range topics {
				r.awaitCommit(topology.Stage{Topic: topic, Group: groups[i]}, 0, int64(len(r.Await(topic, 1))))
			}
		})
	}
}

func TestARenamedGroupAdoptsItsRetriesAndDeadLetters(t *testing.T) {
	t.Parallel()
	for name, names := range map[string]topology.Names{"shared topics": {}, "per-group topics": topology.PerGroupNames()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1)
			r.cfg.Route.Names = names
			handler := returning(map[string]error{"retried": errBoom, "dead": retry.Permanent(errBoom)})

			// Under the old name, two records go all the way, and two more stop after their first delivery.
			r.cfg.DeadLetterHandler = succeed
			r.send(msg("old", "retried"), msg("old", "done"))
			old := r.start(handler)
			r.awaitCommit(r.cfg.Route.DeadLetter(""), 0, 1)
			old.stop()
			r.cfg.Stages = retry.MainOnly
			r.send(msg("unfinished", "retried"), msg("unfinished", "dead"))
			old = r.start(handler)
			r.awaitCommit(r.cfg.Route.Main(), 0, 4)
			old.stop()

			r.cfg.Stages, r.cfg.Route.FormerGroups = retry.AllStages, []string{r.cfg.Route.Group}
			r.cfg.Route.Group = r.Unique("payments")
			seen := r.watchDeadLetters(succeed)
			r.send(msg("new", "fresh"))
			p := r.start(succeed)

			equal(t, "dead letter", string(receive(t, "the dead letter", seen).Value), "dead")
			p.awaitEvents(retry.Succeeded, 2)
			p.stop()
			var calls []string
			for _, c := range p.calls() {
				calls = append(calls, fmt.Sprintf("%s %s %d", c.Key, c.Value, c.Attempt()))
			}
			slices.Sort(calls)
			equalLists(t, "calls", calls, "new fresh 1", "unfinished retried 2")
			equal(t, "further dead letters", len(seen), 0)
		})
	}
}

func TestBadNamesAreRefusedBeforeAnyTopicIsCreated(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, soon, 2*soon)
	for _, c := range []struct {
		names topology.Names
		want  []string
	}{
		{topology.Names{Retry: "{topic}/retry/{index}"}, []string{"Route.Names.Retry", "/"}},
		{topology.Names{Retry: "{topic}-retry-{tier}"}, []string{"Route.Names.Retry", "{tier}"}},
		{topology.Names{Retry: "{topic}-retry"}, []string{"Route.Names.Retry"}},
		{topology.Names{DeadLetter: "{topic}-" + strings.Repeat("x", 249)}, []string{"Route.Names.DeadLetter", "249"}},
		{topology.Names{DeadLetter: "{topic}-retry-0"}, []string{"Route.Names.DeadLetter", r.topic + "-retry-0"}},
		{topology.Names{DeadLetter: "{topic}"}, []string{"Route.Names.DeadLetter"}},
		{topology.Names{Retry: "{topic}.x.{index}", DeadLetter: "{topic}_x_0"}, []string{"Route.Names.DeadLetter", "_x_0"}},
	} {
		r.cfg.Route.Names = c.names
		contains(t, startupError(t, r.cfg), c.want...)
	}
	topics, err := r.admin.ListTopics(t.Context())
	must(t, err)
	equalLists(t, "topics", slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.Contains(name, r.topic) }), r.topic)
}
