package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/timing"
)

// loop decides what a running member does next. It never blocks: a join and a
// call of Revoked each run beside it, so that it can report a loss at once.
type loop struct {
	*Member
	tasks *sync.WaitGroup

	revoked  chan struct{} // non-nil while Revoked runs
	attempt  *attempt      // non-nil while a join runs
	failures int           // joins that failed in a row
}

type attempt struct {
	term   int
	cancel context.CancelFunc
	done   chan outcome
}

// run returns once the member must stop and owns nothing.
func (l *loop) run(ctx context.Context, stop <-chan struct{}) error {
	for {
		select {
		case <-stop:
			l.beginStop()
			stop = nil
		default:
		}
		v := l.state.next()
		if len(v.lost) > 0 {
			l.cfg.Log.Warn().Err(v.lostTo).Ints32("partitions", v.lost).Msg("partitions lost")
			l.cfg.Lost(v.lost)
		}
		if l.attempt != nil && l.attempt.term != v.term {
			l.attempt.cancel()
		}
		if l.revoked == nil && len(v.owned) == 0 {
			if v.fenced {
				return fmt.Errorf("another process joined group %s with instance ID %q; give each its own: %w",
					l.cfg.Group, l.cfg.InstanceID, kafka.FencedInstanceID)
			}
			if l.stopping() {
				return nil
			}
		}
		l.advance(ctx, v)
		l.await(v, stop)
	}
}

// advance starts whatever v calls for.
func (l *loop) advance(ctx context.Context, v view) {
	mustJoin := v.rejoin && l.attempt == nil && !v.fenced
	switch {
	case l.revoked != nil:
		// A join cut off halfway leaves a generation under which no commit is accepted.
		if mustJoin && v.joining && l.stopping() && v.protocol == protocolCooperative {
			l.startJoin(ctx, v)
		}
	case l.stopping(), mustJoin && len(v.owned) > 0 && v.protocol != protocolCooperative:
		l.revoke(v.owned)
	case mustJoin:
		l.startJoin(ctx, v)
	}
}

// await handles the next event.
func (l *loop) await(v view, stop <-chan struct{}) {
	var expired <-chan time.Time
	if !v.expires.IsZero() {
		expired = time.After(time.Until(v.expires))
	}
	var done chan outcome
	if l.attempt != nil {
		done = l.attempt.done
	}
	select {
	case <-stop:
	case <-expired:
	case <-l.state.wake:
	case <-l.revoked:
		l.revoked = nil
	case o := <-done:
		l.attempt = nil
		if o.err != nil {
			l.joinFailed(o, v.owned)
		} else {
			l.joinDone(o)
		}
	}
}

func (l *loop) revoke(partitions []int32) {
	if len(partitions) == 0 || l.revoked != nil {
		return
	}
	l.cfg.Log.Info().Ints32("partitions", partitions).Msg("partitions revoked")
	revoked := make(chan struct{})
	l.revoked = revoked
	l.tasks.Go(func() {
		defer close(revoked)
		l.cfg.Revoked(slices.Clone(partitions))
		l.state.release(partitions)
	})
}

func (l *loop) startJoin(ctx context.Context, v view) {
	ctx, cancel := context.WithCancel(ctx)
	a, wait := &attempt{term: v.term, cancel: cancel, done: make(chan outcome, 1)}, backoff(l.failures)
	l.attempt = a
	v.identity = l.state.beginJoin(v.identity)
	l.tasks.Go(func() {
		defer cancel()
		if timing.Sleep(ctx, wait) {
			a.done <- l.join(ctx, v)
		} else {
			a.done <- outcome{as: v.identity, err: ctx.Err()}
		}
	})
}

func (l *loop) joinFailed(o outcome, owned []int32) {
	l.failures++
	l.state.observe(o.as, o.err)
	switch {
	case aboutMembership(o.err), o.as.term != l.state.current().term:
		l.failures = min(l.failures, 4)
	case errors.Is(o.err, kafka.InconsistentGroupProtocol) && len(owned) > 0:
		// A member that knows only range has joined: let go, and then offer that too.
		l.revoke(owned)
	default:
		err := fmt.Errorf("joining group %s: %w", l.cfg.Group, o.err)
		if l.failures > 5 || !unreachable(err) { // a new cluster needs a moment to elect a coordinator
			l.warn(err, "cannot join the group; still trying")
		}
		l.cfg.Health(err)
	}
}

func (l *loop) joinDone(o outcome) {
	if l.stopping() {
		o.partitions = nil // the generation was needed only for the last commit
	}
	added, removed, ok := l.state.synced(o)
	if !ok {
		return
	}
	l.failures = 0
	if len(added) > 0 {
		l.cfg.Log.Info().Ints32("partitions", added).Int32("generation", o.as.generation).Msg("partitions assigned")
		l.cfg.Assigned(added)
	}
	l.revoke(removed)
	l.cfg.Health(nil)
}
