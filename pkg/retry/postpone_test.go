package retry_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

func TestPostponeSpendsNoAttemptAndNeverGivesUp(t *testing.T) {
	t.Parallel()
	const times = 4
	r := newRig(t, 1, time.Millisecond)
	r.cfg.Route.GiveUpAfter, r.cfg.NoRetryOn = soon, retry.Is(io.EOF)
	var calls atomic.Int32
	r.send(msg("k", "v"))
	p := r.start(func(context.Context, *retry.Message) error {
		switch n := calls.Add(1); {
		case n <= times:
			return retry.Postpone(soon, io.EOF)
		case n == times+1: // the first failure, with all of GiveUpAfter still ahead
			return errBoom
		}
		return nil
	})

	p.awaitEvents(retry.Succeeded, 1)
	made := p.calls()
	equalLists(t, "attempts", attemptsOf(made), 1, 1, 1, 1, 1, 2)
	for i, e := range p.awaitEvents(retry.Postponed, times) {
		equal(t, "delay", e.Delay, soon)
		equal(t, "ID", made[i+1].ID(), made[0].ID())
		notBefore(t, "a postponed call", made[i+1].began, made[i].ended.Add(soon))
	}
}

func TestPostponeWorksOnARouteWithoutRetries(t *testing.T) {
	t.Parallel()
	var postponed atomic.Bool
	cfg := retry.Config{Route: topology.Route{Attempts: 1}, Logger: quiet()}
	record := retrytest.NewBroker(t).Run(cfg, func(context.Context, *retry.Message) error {
		if postponed.Swap(true) {
			return nil
		}
		return retry.Postpone(0, errBoom)
	}).Send(msg("k", "v"))

	record.SucceedsAfter(1)
	equal(t, "postponed", postponed.Load(), true)
}

func TestAShortPostponementDoesNotWaitOutItsTier(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.send(msg("k", "v"))
	p := r.start(returning(map[string]error{"v": retry.Postpone(soon, errBoom)}))
	equalLists(t, "attempts", attemptsOf(p.awaitCalls(3)[:3]), 1, 1, 1)
}

func TestAPostponedRecordWaitsInTheTierThatFitsAndHoldsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, soon, never, 3*never)
	r.send(msg("k", "later"), msg("k", "next"))
	p := r.start(returning(map[string]error{"later": retry.Postpone(2*never, errBoom)}))

	r.awaitCommit(r.cfg.Route.Main(), 0, 2)
	equal(t, "tier", p.awaitEvents(retry.Postponed, 1)[0].To, r.tier(1))
	notBefore(t, "the due time", dueOf(r.Await(r.tier(1), 1)[0]), p.calls()[0].began.Add(2*never))
}
