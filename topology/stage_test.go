package topology_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/topology"
)

func seconds(values ...int) (delays []time.Duration) {
	for _, n := range values {
		delays = append(delays, time.Duration(n)*time.Second)
	}
	return delays
}

func TestTierNames(t *testing.T) {
	t.Parallel()
	spring, multiple := topology.SpringNames(), topology.Names{Retry: "{topic}-retry-{ms}-{repeat}"}
	for _, c := range []struct {
		names             topology.Names
		delays            []time.Duration
		topics, lastGroup string
	}{
		{topology.Names{}, nil, "orders-retry-0 orders-retry-1 orders-retry-2", "billing-retry-2"},
		{topology.Names{}, seconds(1, 1), "orders-retry-0 orders-retry-1", "billing-retry-1"},
		{spring, seconds(1), "orders-retry", "billing-retry"},
		{spring, seconds(1, 1), "orders-retry", "billing-retry"},
		{spring, seconds(1, 2, 4), "orders-retry-1000 orders-retry-2000 orders-retry-4000", "billing-retry-4000"},
		{spring, seconds(1, 2, 2), "orders-retry-1000 orders-retry-2000", "billing-retry-2000"},
		{multiple, seconds(1, 2, 2), "orders-retry-1000 orders-retry-2000-0 orders-retry-2000-1", "billing-retry-2000-1"},
		{topology.PerGroupNames(), seconds(1), "orders-billing-retry-0", "billing-retry-0"},
		{topology.Names{Retry: "retry.{topic}.{ms}"}, seconds(5), "retry.orders.5000", "billing-retry.5000"},
	} {
		r := orders()
		r.Names, r.Delays = c.names, c.delays
		must(t, r.Validate())
		tiers := r.Tiers()
		equal(t, "topics", topicsOf(tiers), c.topics)
		equal(t, "group", tiers[len(tiers)-1].Group, c.lastGroup)
	}
}

func TestDeadLetterNames(t *testing.T) {
	t.Parallel()
	for names, want := range map[topology.Names][3]string{
		{}:                                 {"orders.DLT", "billing.DLT", "orders-validation.DLT"},
		topology.SpringNames():             {"orders-dlt", "billing-dlt", "orders-validation-dlt"},
		topology.PerGroupNames():           {"orders-billing.DLT", "billing.DLT", "orders-billing-validation.DLT"},
		{DeadLetter: "dlq.{topic}.{name}"}: {"dlq.orders", "billing-dlq", "dlq.orders.validation"},
	} {
		r := orders()
		r.Names = names
		equal(t, "names", [3]string{r.DeadLetter("").Topic, r.DeadLetter("").Group, r.DeadLetter("validation").Topic}, want)
	}
}

func TestAttemptsAndTiers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		delays                     []time.Duration
		attempts, maxAttempts, len int
	}{
		{nil, 0, 4, 3}, {nil, 1, 1, 1}, {nil, 2, 2, 1}, {nil, 3, 3, 2}, {nil, 9, 9, 3},
		{[]time.Duration{}, 0, 1, 1}, {seconds(1), 1, 1, 1}, {seconds(1, 2), 0, 3, 2},
	} {
		r := orders()
		r.Delays, r.Attempts = c.delays, c.attempts
		must(t, r.Validate())
		equal(t, "attempts and tiers", [2]int{r.MaxAttempts(), len(r.Tiers())}, [2]int{c.maxAttempts, c.len})
	}
	for attempt, want := range map[int]time.Duration{0: 10 * time.Second, 1: 10 * time.Second, 2: time.Minute, 3: 10 * time.Minute, 99: 10 * time.Minute} {
		equal(t, "delay", orders().TierAfter(attempt).Delay, want)
	}
}

func TestFormerGroups(t *testing.T) {
	t.Parallel()
	r := orders()
	equal(t, "main", len(r.Main().ResumeFrom), 0)
	equal(t, "tier", r.TierAfter(1).ResumeFrom, []string{"billing"})
	r.FormerGroups = []string{"old"}
	equal(t, "main", r.Main().ResumeFrom, []string{"old"})
	equal(t, "tier", r.TierAfter(1).ResumeFrom, []string{"billing", "old-retry-0", "old"})
	equal(t, "dead letters", r.DeadLetter("").ResumeFrom, []string{"billing", "old.DLT", "old"})
	for group, want := range map[string]bool{"": true, "billing": true, "old": true, "shipping": false, "Billing": false} {
		equal(t, "owns "+group, r.Owns(group), want)
	}
}

func TestKindInJSON(t *testing.T) {
	t.Parallel()
	kinds := []topology.Kind{topology.Main, topology.Retry, topology.DeadLetter, topology.Hold}
	text, err := json.Marshal(kinds)
	must(t, err)
	equal(t, "text", string(text), `["main","retry","dead-letter","hold"]`)
	var back []topology.Kind
	must(t, json.Unmarshal(text, &back))
	equal(t, "kinds", back, kinds)
	fails(t, json.Unmarshal([]byte(`["dlt"]`), &back), "dead-letter")
}
