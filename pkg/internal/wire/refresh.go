package wire

import (
	"context"
	"iter"
)

// refresh is one metadata request and the callers that share it.
type refresh struct {
	ctx    context.Context // ends when no caller is left
	cancel context.CancelFunc

	// Under the client's lock; asked does not change once the request has left:
	asked   map[string]bool
	waiters int

	done  chan struct{}
	found map[string]Topic
	err   error
}

// joinRefresh adds the topics and a waiter to the next request to leave. It needs c.mu.
func (c *Client) joinRefresh(topics iter.Seq[string]) *refresh {
	r := c.nextRefresh
	if r == nil {
		r = &refresh{asked: map[string]bool{}, done: make(chan struct{})}
		r.ctx, r.cancel = context.WithCancel(context.Background())
		c.nextRefresh = r
	}
	r.waiters++
	for name := range topics {
		r.asked[name] = true
	}
	if !c.refreshing {
		c.refreshing = true
		go c.runRefreshes()
	}
	return r
}

// awaitRefresh waits for r, which the caller has joined, and leaves it.
func (c *Client) awaitRefresh(ctx context.Context, r *refresh) (err error) {
	select {
	case <-r.done:
		err = r.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.waiters--; r.waiters == 0 {
		r.cancel()
		c.closeRefresh(r)
	}
	return err
}

// closeRefresh sees that nobody else joins r. It needs c.mu.
func (c *Client) closeRefresh(r *refresh) {
	if c.nextRefresh == r {
		c.nextRefresh = nil
	}
	if c.watchRefresh == r {
		c.watchRefresh = nil
	}
}

func (c *Client) runRefreshes() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for r := c.nextRefresh; r != nil; r = c.nextRefresh {
		c.nextRefresh = nil
		c.mu.Unlock()
		r.found, r.err = c.load(r.ctx, r.asked)
		c.mu.Lock()
		c.closeRefresh(r)
		close(r.done)
	}
	c.refreshing = false
}
