package idempotent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/timing"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

// ErrLeaseLost is the [context.Cause] of a handler's context when its claim
// could not be renewed, so that another delivery may start.
var ErrLeaseLost = errors.New("idempotent: the lease on this event was lost")

// settleTime bounds the tries to mark or release a claim, which go on after
// the handler's context has ended.
const settleTime = 10 * time.Second

// Lease is a [retry.Middleware] for an effect outside the database. It claims
// the event, calls h, and marks the event done, or releases it if h fails or
// panics. A message whose event is done is skipped. One whose event is claimed
// is postponed, which spends no attempt.
//
// A crash between the effect and the mark repeats the effect once the lease
// expires. Only the provider can prevent that: send it [Key].
func (g *guard) Lease(h retry.Handler) retry.Handler {
	return g.wrap(g.lease, h)
}

// LeaseBatch is Lease for a batch handler, which gets only the messages whose
// events it may handle, one for each event. It should return a [retry.BatchError]:
// any other error releases every claim, even where the effect has happened.
func (g *guard) LeaseBatch(h retry.BatchHandler) retry.BatchHandler {
	return g.wrapBatch(g.lease, h)
}

func (g *guard) lease(ctx context.Context, deliveries []*delivery, h retry.BatchHandler) {
	owner := newOwner()
	claims, err := g.store.claim(ctx, eventsOf(deliveries), owner, g.cfg.Lease)
	if err != nil {
		failAll(deliveries, storeFailure(ctx, err))
		return
	}
	won := admit(deliveries, claims, owner)
	if len(won) == 0 {
		return
	}

	ctx, stop := g.keepClaims(ctx, eventsOf(won), owner)
	returned := false
	defer func() {
		lost := stop()
		var done, failed []event
		for _, d := range won {
			if returned && d.err == nil {
				done = append(done, d.event)
				continue
			}
			failed = append(failed, d.event)
			if lost && (errors.Is(d.err, context.Canceled) || errors.Is(d.err, ErrLeaseLost)) {
				d.err, d.ownFault = retry.Postpone(lookAgain, ErrLeaseLost), false
			}
		}
		g.settle(ctx, done, failed, owner)
	}()
	call(ctx, won, h)
	returned = true
}

// keepClaims renews the claims until stop is called, even after ctx ends, since
// the handler may still be running. The context it returns also ends shortly
// before another delivery could take a claim over.
func (g *guard) keepClaims(ctx context.Context, events []event, owner int64) (_ context.Context, stop func() (lost bool)) {
	held, cancel := context.WithCancelCause(ctx)
	renewing, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	trusted := g.cfg.Lease - g.cfg.Lease/10
	expiry := time.AfterFunc(trusted, func() { cancel(ErrLeaseLost) })

	var renewer sync.WaitGroup
	renewer.Go(func() {
		for timing.Sleep(renewing, g.cfg.Lease/4) {
			asked := time.Now()
			claims, err := g.store.claim(renewing, events, owner, g.cfg.Lease)
			switch {
			case renewing.Err() != nil:
			case err != nil:
				g.warn(err, events, "cannot renew a claim")
			case slices.ContainsFunc(claims, func(c claim) bool { return c.owner != owner }):
				cancel(ErrLeaseLost)
			default:
				expiry.Reset(trusted - time.Since(asked))
			}
		}
	})
	return held, func() bool {
		stopRenewing()
		renewer.Wait()
		expiry.Stop()
		cancel(nil)
		return errors.Is(context.Cause(held), ErrLeaseLost)
	}
}

// settle marks and releases claims. A mark that cannot be written does not fail
// its message: the effect has happened, and a retry would be sure to repeat it.
func (g *guard) settle(ctx context.Context, done, failed []event, owner int64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	always := func(error) bool { return true }

	if len(done) > 0 {
		if err := persist(ctx, always, func() error { return g.store.finish(ctx, done, owner, g.cfg.Lifetime) }); err != nil {
			g.warn(err, done, "cannot mark an event done: if it arrives again, it will be handled again")
		}
	}
	if len(failed) > 0 {
		if err := g.store.release(ctx, failed, owner); err != nil {
			g.warn(err, failed, "cannot release a claim: the retry will wait for it to expire")
		}
	}
}

func (g *guard) warn(err error, events []event, message string) {
	g.cfg.Logger.Warn().Err(err).Str("group", events[0].group).Str("topic", events[0].topic).
		Strs("event_keys", keysOf(events)).Msg(message)
}

func keysOf(events []event) []string {
	keys := make([]string, len(events))
	for i, e := range events {
		keys[i] = e.key
	}
	return keys
}
