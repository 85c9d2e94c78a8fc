package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// ErrClosed is the error of [Consumer.Forward] once the consumer has stopped, or could not start.
var ErrClosed = errors.New("the retry consumer has stopped")

// Forward takes over a main-topic record that the program's own consumer failed to handle, and sends it where err
// calls for: to its first retry or to a dead-letter topic. Use it with [RetriesOnly]. A nil err forwards nothing.
//
// It returns nil only when the record is safely stored, and so may be committed. It keeps trying until then, waiting
// for [Consumer.Run] to start if need be, and fails only if ctx ends, the consumer stops, or m is from another topic.
// Do not commit m after an error.
//
// The record gets no blocking retries before it is forwarded. For [Down] it spends no attempt.
func (c *Consumer) Forward(ctx context.Context, m kafka.Message, err error) error {
	e := c.records
	if err == nil {
		return nil
	}
	if m.Topic != e.cfg.Route.Topic || m.Partition < 0 {
		return fmt.Errorf("cannot forward a record of %q, partition %d, on the route of %q; pass the message as it was fetched",
			m.Topic, m.Partition, e.cfg.Route.Topic)
	}
	if e.cfg.Order == Strict {
		return errors.New("cannot forward under Strict order, since another consumer lets later records of the key pass; use ByKey")
	}
	if waitErr := c.await(ctx, c.started); waitErr != nil {
		return waitErr
	}
	if markOf(err).kind == markDown {
		err = Postpone(e.policy.tierAfter[0].Delay, err)
	}
	f := &failure{err: err}
	e.policy.judge(f, recordOf(m, e.cfg.Route), history{tries: len(e.cfg.Route.InPlace)}, clock())
	f.encode(new(batch.Headers), e.cfg.RecovererHeaders)
	if line := e.attemptLine(f); line != nil {
		line()
	}
	stored := make(chan struct{})
	tk := new(f.ticket())
	tk.record = f.record
	tk.then = func(int64, instant) {
		e.handOffEnded(tk)
		close(stored)
	}
	e.producer.Send(f.topic, int32(m.Partition), f.forward, tk)
	waitErr := c.await(ctx, stored)
	if waitErr != nil {
		e.producer.Drop(func(other *ticket) bool { return other == tk })
		e.locked(func(instant) { e.handOffEnded(tk) })
	}
	return waitErr
}

func (c *Consumer) await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.stopped:
		return ErrClosed
	}
}

func (e *pipeline) handOffStalled(tk *ticket, cause, fix string, after time.Duration, now instant) {
	at := positionOf(tk.origin)
	tk.stalled = true
	e.handOff.raise(e, Problem{
		Kind: ProblemForward, Topic: at.Topic, Partition: at.Partition, Offset: at.Offset, Cause: cause, Fix: fix,
	}, after, now)
}

func (e *pipeline) handOffEnded(tk *ticket) {
	if tk.stalled {
		e.handOff.clear(e)
	}
}
