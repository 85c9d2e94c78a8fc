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
	began   atomic.Int64 // an uptime no earlier than the call's start; 0 while the call is too young to matter

	armed atomic.Pointer[armedContext]
	ended atomic.Bool
}

type armedContext struct {
	context.Context
	cancel context.CancelFunc
}

func (e *pipeline) newContext() *callContext {
	return &callContext{values: e.values, timeout: e.cfg.Timeout}
}

// begin starts the call's clock, unless it is running already.
func (c *callContext) begin(at time.Duration) { c.began.CompareAndSwap(0, int64(at)) }

func (c *callContext) age() time.Duration {
	if began := c.began.Load(); began != 0 {
		return uptime() - time.Duration(began)
	}
	return 0
}

func (c *callContext) Deadline() (time.Time, bool) { return c.arm().Deadline() }
func (c *callContext) Done() <-chan struct{}       { return c.arm().Done() }

func (c *callContext) Err() error {
	if c.armed.Load() == nil && !c.ended.Load() && c.age() < c.timeout {
		return nil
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
	ctx, cancel := context.WithTimeout(c.values, c.timeout-c.age())
	if c.ended.Load() {
		cancel()
	}
	// End sets its flag and then looks for a context, so one of the two sees the other.
	if !c.armed.CompareAndSwap(nil, &armedContext{ctx, cancel}) || c.ended.Load() {
		cancel()
	}
	return c.armed.Load().Context
}

// expired reports whether the call's time is up.
func (c *callContext) expired() bool {
	if armed := c.armed.Load(); armed != nil {
		deadline, _ := armed.Deadline()
		return time.Until(deadline) <= 0
	}
	return c.age() >= c.timeout
}

func (c *callContext) end() {
	c.ended.Store(true)
	if armed := c.armed.Load(); armed != nil {
		armed.cancel()
	}
}
