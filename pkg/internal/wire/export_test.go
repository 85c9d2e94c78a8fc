package wire

import (
	"cmp"
	"time"
)

// Limits are waiting times for a test; zero leaves one as it is.
type Limits struct{ Request, Idle, Hedge time.Duration }

// With sets the limits of a client that has not been used yet.
func (c *Client) With(l Limits) *Client {
	c.limits.request = cmp.Or(l.Request, c.limits.request)
	c.limits.idle = cmp.Or(l.Idle, c.limits.idle)
	c.limits.hedge = cmp.Or(l.Hedge, c.limits.hedge)
	return c
}

// Waiters counts the callers that wait for the next metadata request, and for that of the watched topics.
func (c *Client) Waiters() (next, watching int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return cmp.Or(c.nextRefresh, new(refresh)).waiters, cmp.Or(c.watchRefresh, new(refresh)).waiters
}
