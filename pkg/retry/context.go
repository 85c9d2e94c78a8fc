package retry

import (
	"context"
	"sync/atomic"
	"time"
)

// callContext is a handler call's context. It starts its timer only when asked, so a handler that never looks costs
// none, and the calls of a streak can share one until somebody does.
type callContext struct {
	values  context.Context // never cancelled
	timeout time.Duration
	began   *atomic.Pointer[time.Time] // no earlier than the call's start; nil while the call is too young to matter

	armed atomic.Pointer[armedContext]
	ended atomic.Bool
}

type armedContext struct {
	context.Context
	cancel context.CancelFunc
}

func (c *callContext) Deadline() (time.Time, bool) { return c.arm().Deadline() }
func (c *callContext) Done() <-chan struct{}       { return c.arm().Done() }

func (c *callContext) Err() error {
	if c.armed.Load() == nil && !c.ended.Load() {
		if began := c.began.Load(); began == nil || time.Since(*began) < c.timeout {
			return nil
		}
	}
	return c.arm().Err()
}

func (c *callContext) Value(key any) any {
	if armed := c.armed.Load(); armed != nil {
		return armed.Value(key)
	}
	return c.values.Value(key)
}

func (c *callContext) arm() context.Context {
	if armed := c.armed.Load(); armed != nil {
		return armed.Context
	}
	began := c.began.Load()
	if began == nil {
		began = new(time.Now())
	}
	ctx, cancel := context.WithDeadline(c.values, began.Add(c.timeout))
	if c.ended.Load() {
		cancel()
	}
	// End sets its flag and then looks for a context, so one of the two sees the other.
	if !c.armed.CompareAndSwap(nil, &armedContext{ctx, cancel}) || c.ended.Load() {
		cancel()
	}
	return c.armed.Load().Context
}

// expired reports whether the call's time was up at t.
func (c *callContext) expired(t time.Time) bool {
	if armed := c.armed.Load(); armed != nil {
		deadline, _ := armed.Deadline()
		return !t.Before(deadline)
	}
	began := c.began.Load()
	return began != nil && t.Sub(*began) >= c.timeout
}

func (c *callContext) end() {
	c.ended.Store(true)
	if armed := c.armed.Load(); armed != nil {
		armed.cancel()
	}
}
