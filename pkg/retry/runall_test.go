package retry_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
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

// sharingListener notes when one connection has carried requests that name two of its groups.
type sharingListener struct {
	net.Listener
	groups []string
	shared atomic.Bool
}

func (l *sharingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &sharingConn{Conn: conn, listener: l}, err
}

type sharingConn struct {
	net.Conn
	listener *sharingListener
	group    string
}

func (c *sharingConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	for _, group := range c.listener.groups {
		if bytes.Contains(buffer[:n], []byte(group)) {
			if c.group = cmp.Or(c.group, group); c.group != group {
				c.listener.shared.Store(true)
			}
		}
	}
	return n, err
}

func TestRunAllSharesConnections(t *testing.T) {
	t.Parallel()
	listener := &sharingListener{groups: []string{"billing", "shipping", "audit"}}
	fake := newFake(t, kfake.NumBrokers(1), kfake.ListenFn(func(network, address string) (_ net.Listener, err error) {
		listener.Listener, err = net.Listen(network, address)
		return listener, err
	}))
	r := rigOn(t, retrytest.BrokerAt(t, fake.ListenAddrs()...), 1)
	r.cfg.SessionTimeout = quickSession
	var consumers []*retry.Consumer
	for _, r.cfg.Route.Group = range listener.groups {
		consumers = append(consumers, consumerOf(t, r.withTopic("orders", 1), succeed))
	}
	runTogether(t, consumers...)

	eventually(t, "a connection that serves two routes", listener.shared.Load)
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
