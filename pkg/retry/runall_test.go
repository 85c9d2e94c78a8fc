package retry_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func consumerOf(t *testing.T, cfg retry.Config, h retry.Handler) *retry.Consumer {
	t.Helper()
	cfg.Logger = quiet()
	c, err := retry.New(cfg, h)
	must(t, err)
	return c
}

// runTogether returns once the consumers are ready, and stops them when the test ends.
func runTogether(t *testing.T, consumers ...*retry.Consumer) {
	t.Helper()
	result := make(chan error, 1)
	go func() { result <- retry.RunAll(t.Context(), consumers...) }()
	t.Cleanup(func() { must(t, receive(t, "RunAll to return", result)) })
	for _, c := range consumers {
		receive(t, "a consumer to be ready", c.Ready())
	}
}

// withTopic returns the rig's Config for a new topic, under the same group name.
func (r *rig) withTopic(name string, partitions int) retry.Config {
	cfg := r.cfg
	cfg.Route.Topic = r.Topic(name, partitions)
	return cfg
}

func TestRoutesOnDifferentTopicsShareAGroupName(t *testing.T) {
	t.Parallel()
	for name, instance := range map[string]string{"dynamic members": "", "static members": "pod-1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 2)
			r.cfg.SessionTimeout, r.cfg.InstanceID = quickSession, instance
			done := make(chan string, 100)
			var consumers []*retry.Consumer
			var want, got []string
			for partitions, cfg := range map[int]retry.Config{2: r.cfg, 3: r.withTopic("refunds", 3)} {
				r.Produce(cfg.Route.Topic, numbered(partitions, partitions)...)
				for i := range partitions {
					want = append(want, fmt.Sprintf("%s handled %[1]s-%d@0 in attempt 2", cfg.Route.Topic, i))
				}
				cfg.OnEvent = func(e retry.Event) {
					if e.Outcome == retry.Succeeded {
						done <- fmt.Sprintf("%s handled %s in attempt %d", cfg.Route.Topic, e.Message.Origin(), e.Attempt)
					}
				}
				consumers = append(consumers, consumerOf(t, cfg, failFirst()))
			}
			runTogether(t, consumers...)

			for range want {
				got = append(got, receive(t, "a success", done))
			}
			slices.Sort(got)
			equalLists(t, "successes", got, slices.Sorted(slices.Values(want))...)
			equal(t, "members", len(r.members(r.cfg.Route.Group)), 2)
		})
	}
}

func TestAssignmentHonoursEachMembersSubscription(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4)
	r.cfg.SessionTimeout, r.cfg.Stages = quickSession, retry.MainOnly
	first, second := r.start(succeed), r.start(succeed)
	r.cfg = r.withTopic("refunds", 3)
	other := r.start(succeed)

	other.await("shares of 2, 2 and 3", func() bool { return first.owned() == 2 && second.owned() == 2 && other.owned() == 3 })
}

func TestRunAllSharesConnections(t *testing.T) {
	t.Parallel()
	const routes = 8
	openUnder := func(clientID func(route int) string) int {
		var conns connections
		r := rigOn(t, retrytest.BrokerAt(t, newFake(t, kfake.NumBrokers(1), kfake.ListenFn(conns.listen)).ListenAddrs()...), 1)
		var consumers []*retry.Consumer
		for i := range routes {
			cfg := r.withTopic(fmt.Sprint("topic", i), 1)
			cfg.Route.Group, cfg.Cluster.ClientID = fmt.Sprint("group", i), clientID(i)
			consumers = append(consumers, consumerOf(t, cfg, succeed))
		}
		runTogether(t, consumers...)
		return int(conns.open.Load())
	}
	shared, apart := openUnder(func(int) string { return "app" }), openUnder(func(i int) string { return fmt.Sprint("app", i) })
	atMost(t, "connections of routes with equal clusters", shared, apart-1)
}

func TestRunAllStopsEveryRouteIfOneCannotStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	missing := r.cfg
	missing.Route.Topic, missing.Route.Group = r.Unique("missing"), r.Unique("shipping")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	err := retry.RunAll(ctx, consumerOf(t, r.cfg, succeed), consumerOf(t, missing, succeed))
	must(t, ctx.Err())
	contains(t, fmt.Sprint(err), missing.Route.Topic)
	equalLists(t, "members of the other route's group", r.members(r.cfg.Route.Group))
}

func TestRunAllRefusesRoutesThatCollide(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	onItsTier := r.cfg
	onItsTier.Route.Topic = r.tier(0)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	for _, other := range []retry.Config{r.cfg, onItsTier} {
		contains(t, fmt.Sprint(retry.RunAll(ctx, consumerOf(t, r.cfg, succeed), consumerOf(t, other, succeed))), "Routes[")
	}
	twice := consumerOf(t, r.cfg, succeed)
	contains(t, fmt.Sprint(retry.RunAll(ctx, twice, twice)), "only once")
}
