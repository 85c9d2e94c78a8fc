package retry_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

func TestARecordFollowsItsSchedule(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		route topology.Route
		stops []string // each retry's topic suffix and delay
	}{
		"fixed": {topology.Route{Delays: topology.Fixed(20*ms, 2)}, []string{"-retry-0 20ms", "-retry-1 20ms"}},
		"capped exponential": {
			topology.Route{Delays: topology.Exponential(10*ms, 3, 50*ms, 3)},
			[]string{"-retry-0 10ms", "-retry-1 30ms", "-retry-2 50ms"},
		},
		"attempts beyond the tiers": {
			topology.Route{Delays: []time.Duration{10 * ms, 20 * ms}, Attempts: 5},
			[]string{"-retry-0 10ms", "-retry-1 20ms", "-retry-1 20ms", "-retry-1 20ms"},
		},
		"one attempt": {topology.Route{Attempts: 1}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := retrytest.NewBroker(t)
			running := b.Run(retry.Config{Route: c.route, Logger: quiet()}, fail)
			record := running.Send(msg("k", "v"))
			equal(t, "reason", record.DeadLetteredAfter(len(c.stops)+1).Reason, retry.ReasonExhausted)

			var stops []string
			events := record.Events()
			for i, e := range events[:len(events)-1] {
				stops = append(stops, fmt.Sprint(strings.TrimPrefix(e.To, running.Route.Topic), " ", e.Delay))
				equal(t, "where the next delivery was read", events[i+1].Message.Position().Topic, e.To)
			}
			equalLists(t, "stops", stops, c.stops...)
			equal(t, "dead letters", len(b.Await(running.Route.Topic+".DLT", 1)), 1)
		})
	}
}

func TestGiveUpAfterCountsFromTheFirstFailure(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.Attempts, r.cfg.Route.GiveUpAfter = 10_000, 6*soon
	old := msg("k", "v")
	old.Time = time.Now().Add(-time.Hour) // a backlog does not use up the time
	r.send(old)
	p := r.start(fail)

	dead := p.awaitEvents(retry.DeadLettered, 1)[0]
	equal(t, "reason", dead.Reason, retry.ReasonGaveUp)
	if dead.Attempt < 2 || dead.Attempt > 7 {
		t.Errorf("gave up after attempt %d, want 2 to 7", dead.Attempt)
	}
	letter := r.Await(r.dlt(), 1)[0]
	equal(t, "stored reason", string(header(letter, "reprise_reason")), "gave-up")
	notBefore(t, "giving up", letter.Time, dead.Message.Failure().First.Add(r.cfg.Route.GiveUpAfter))
}

func TestGiveUpAfterHoldsAcrossProcessesAndSparesNoCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.Attempts, r.cfg.Route.GiveUpAfter = 10_000, time.Minute
	r.provision()
	longAgo := int64Bytes(time.Now().Add(-time.Hour).UnixMilli())
	r.Produce(r.tier(0),
		withHeader(msg("a", "mended"), "reprise_first-failure", longAgo),
		withHeader(msg("b", "broken"), "reprise_first-failure", longAgo))
	p := r.start(failOn("broken"))

	equal(t, "success", string(p.awaitEvents(retry.Succeeded, 1)[0].Message.Value), "mended")
	equal(t, "reason", p.awaitEvents(retry.DeadLettered, 1)[0].Reason, retry.ReasonGaveUp)
	equal(t, "calls", len(p.calls()), 2)
}

func TestGiveUpAfterEndsBlockingRetries(t *testing.T) {
	t.Parallel()
	route := topology.Route{Attempts: 1, InPlace: topology.Fixed(soon, 1000), GiveUpAfter: 3 * soon}
	running := retrytest.NewBroker(t).Run(retry.Config{Route: route, Logger: quiet()}, fail)
	equal(t, "reason", running.Send(msg("k", "v")).DeadLetteredAfter(1).Reason, retry.ReasonGaveUp)
}

func TestJitterSpreadsABurst(t *testing.T) {
	t.Parallel()
	const n, delay = 200, 2 * time.Second
	r := newRig(t, 1, delay)
	r.cfg.Route.Jitter = 1
	p := r.start(failFirst()).ready()
	r.send(numbered(n, 1)...)

	var quarters [4]int
	for _, e := range p.awaitEvents(retry.Retried, n) {
		if e.Delay < delay || e.Delay >= 2*delay {
			t.Fatalf("a delay of %v, want %v to %v", e.Delay, delay, 2*delay)
		}
		quarters[4*(e.Delay-delay)/delay]++
	}
	if slices.Min(quarters[:]) < n/16 {
		t.Errorf("delays by quarter of the range: %v", quarters)
	}

	called := map[string]time.Time{}
	for _, c := range p.awaitCalls(2 * n) {
		called[string(c.Value)] = c.began
	}
	// If a partition waited for each record in turn, the burst would bunch up behind the longest draw.
	var latestAhead time.Time
	passed := 0
	for _, m := range r.Await(r.tier(0), n) {
		notBefore(t, "a retry", called[string(m.Value)], dueOf(m))
		if called[string(m.Value)].Before(latestAhead) {
			passed++
		}
		if dueOf(m).After(latestAhead) {
			latestAhead = dueOf(m)
		}
	}
	if passed < n/10 {
		t.Errorf("only %d of %d retries were called before one ahead of them was due", passed, n)
	}
}

func TestALongJitterDrawHoldsOnlyItsOwnKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.cfg.Route.Jitter = 1
	r.provision()
	drew := func(key string, jitter time.Duration) kafka.Message {
		m := dueAt(msg(key, key), time.Now().Add(jitter))
		m.Time = time.Now().Add(-never)
		return m
	}
	r.Produce(r.tier(0), drew("long", never/2), drew("short", soon))
	p := r.start(succeed)

	p.awaitEvents(retry.Succeeded, 1)
	p.stop()
	equalLists(t, "calls", values(p.calls()), "short")
	equal(t, "committed", r.committed(r.cfg.Route.Tiers()[0], 0), 0)
}

// failOn fails every call for these values.
func failOn(values ...string) retry.Handler {
	return func(_ context.Context, m *retry.Message) error {
		if slices.Contains(values, string(m.Value)) {
			return errBoom
		}
		return nil
	}
}
