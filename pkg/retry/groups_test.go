package retry_test

import (
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestTwoGroupsShareTheRetryTopicsAndHearOnlyThemselves(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(msg("k", "a"), msg("k", "b"))
	billing, billingTier := r.start(failFirst("a")), r.cfg.Route.Tiers()[0]
	r.cfg.Route.Group = r.Unique("shipping")
	shipping, shippingTier := r.start(failFirst("b")), r.cfg.Route.Tiers()[0]

	equal(t, "retry topic", shippingTier.Topic, billingTier.Topic)
	r.awaitCommit(billingTier, 0, 2)
	r.awaitCommit(shippingTier, 0, 2)
	for retried, p := range map[string]*process{"a": billing, "b": shipping} {
		p.awaitEvents(retry.Succeeded, 2)
		equal(t, "calls", len(p.calls()), 3)
		for _, c := range p.calls() {
			if c.Attempt() > 1 {
				equal(t, "retried", string(c.Value), retried)
			}
		}
	}
}

func TestAnotherGroupsRecordIsPassedWithoutWaiting(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.provision()
	now, later := time.Now(), time.Now().Add(never/2)
	r.Produce(r.tier(0),
		withHeader(dueAt(msg("k", "theirs"), later), groupHeader, []byte("shipping")),
		withHeader(dueAt(msg("k", "ours"), now), groupHeader, []byte(r.cfg.Route.Group)),
		withHeader(dueAt(msg("k", "a longer name"), now), groupHeader, []byte(r.cfg.Route.Group+"-2")),
		dueAt(msg("k", "nobody's"), now),
		withHeader(dueAt(msg("k", "theirs"), later), groupHeader, []byte("shipping")),
	)
	p := r.start(succeed)

	r.awaitCommit(r.cfg.Route.Tiers()[0], 0, 5)
	equalLists(t, "calls", values(p.calls()), "ours", "nobody's")
}
