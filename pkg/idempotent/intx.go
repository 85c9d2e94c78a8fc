package idempotent

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// conflictReruns is how often a handler that lost a deadlock is called again at
// once, before that counts as its failure.
const conflictReruns = 3

var errHandlerFailed = errors.New("idempotent: the handler failed")

type txInContext struct{}

// Tx returns the transaction that [SQL.InTx] or [SQL.InTxBatch] began for this
// call, or nil outside them. The handler must not commit it or roll it back.
func Tx(ctx context.Context) *sql.Tx {
	tx, _ := ctx.Value(txInContext{}).(*sql.Tx)
	return tx
}

// InTx is a [retry.Middleware] that records the event and calls h in one
// transaction, which h gets from [Tx]. An error or a panic rolls back both. A
// message whose event is recorded is skipped. Of two deliveries at once, the
// second waits for the first, and runs only if that rolls back.
//
// Only what h does through the transaction happens once: h is called again
// after a deadlock, a crash or a failed commit.
func (s *SQL) InTx(h retry.Handler) retry.Handler {
	return s.wrap(s.inTx, h)
}

// InTxBatch is [SQL.InTx] for a batch handler, which gets only the messages whose
// events are new, one for each event.
//
// If h returns a [retry.BatchError], the whole transaction is rolled
// back and h is called again without the failed messages. So they leave no
// writes, and the others commit.
//
// On SQLite the batch is one transaction too, but h gets its messages one to a call.
func (s *SQL) InTxBatch(h retry.BatchHandler) retry.BatchHandler {
	if s.db.alwaysAutocommits {
		h = untilFirstFailure(h)
	}
	return s.wrapBatch(s.inTx, h)
}

// untilFirstFailure gives h no chance to go on to other messages after an error
// that may have ended the transaction: their writes would commit at once, without
// their events. The failure rolls the batch back, so those not reached run later.
func untilFirstFailure(h retry.BatchHandler) retry.BatchHandler {
	return func(ctx context.Context, messages []*retry.Message) error {
		for one := range slices.Chunk(messages, 1) {
			err := h(ctx, one)
			failed, perMessage := err.(retry.BatchError) //nolint:errorlint // as in call
			if err != nil && !perMessage {
				return err
			}
			for _, cause := range failed {
				if cause != nil {
					return err
				}
			}
		}
		return nil
	}
}

func (s *SQL) inTx(ctx context.Context, deliveries []*delivery, h retry.BatchHandler) {
	s.halving(ctx, s.tryTx(ctx, deliveries, h), h)
}

// halving runs what is left after a rollback, and splits it if that fails too.
// A handler that finds one failure a call so costs n log n, not n squared.
func (s *SQL) halving(ctx context.Context, deliveries []*delivery, h retry.BatchHandler) {
	if len(deliveries) == 0 {
		return
	}
	left := s.tryTx(ctx, deliveries, h)
	s.halving(ctx, left[:len(left)/2], h)
	s.halving(ctx, left[len(left)/2:], h)
}

// tryTx runs one transaction. It returns the deliveries that were rolled back
// through no fault of their own; the others have their outcome.
func (s *SQL) tryTx(ctx context.Context, deliveries []*delivery, h retry.BatchHandler) []*delivery {
	transact := s.db.transact
	if len(deliveries) > 1 {
		transact = s.db.transactStrictly
	}
	var won []*delivery // nil until a try gets as far as the handler
	reruns := 0
	err := transact(ctx, s.cfg.Isolation, func(tx *sql.Tx) error {
		won = nil
		w := write{owner: newOwner(), done: true, ttl: s.cfg.Lifetime}
		claims, err := s.db.put(ctx, tx, eventsOf(deliveries), w)
		if err != nil {
			return err
		}
		if won = admit(deliveries, claims, w.owner); len(won) == 0 {
			return nil
		}
		call(context.WithValue(ctx, txInContext{}, tx), won, h)

		var outcome error
		for _, d := range won {
			if reruns < conflictReruns && s.db.isConflict(d.err) && !retry.IsPermanent(d.err) {
				reruns++
				return d.err
			}
			if d.err != nil {
				outcome = errHandlerFailed
			}
		}
		return outcome
	})
	switch {
	case err == nil:
	case errors.Is(err, errHandlerFailed):
		return s.blameless(won)
	case len(won) == 0:
		failAll(deliveries, storeFailure(ctx, err))
	case len(won) > 1 && ctx.Err() == nil:
		return won // the commit failed, perhaps on one message's deferred constraint
	default:
		failAll(won, err)
	}
	return nil
}

// blameless drops the deliveries that failed. It keeps those refused only because
// another's statement had aborted the transaction.
func (s *SQL) blameless(called []*delivery) []*delivery {
	shared := len(called) > 1
	return slices.DeleteFunc(called, func(d *delivery) bool {
		casualty := shared && d.ownFault && s.db.isAborted(d.err)
		return d.err != nil && !casualty
	})
}
