package wire

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol"
)

// maxThrottle bounds the pause that one response can impose.
const maxThrottle = 5 * time.Minute

// broker is the pool of connections to one address.
type broker struct {
	client  *Client
	address string

	mu        sync.Mutex
	idle      []*conn                       // most recently used last
	throttled map[protocol.ApiKey]time.Time // per API, so that a fetch quota does not hold up heartbeats
}

// roundTrip runs one request, which the broker may hold for wait. The function talk writes it and
// reads the whole response; it is called a second time if a pooled connection turns out to be dead.
func (b *broker) roundTrip(ctx context.Context, key protocol.ApiKey, wait time.Duration, talk func(*conn) error) error {
	if err := b.obeyThrottle(ctx, key); err != nil {
		return err
	}
	var err error
	cn := b.take()
	if cn != nil {
		if err = b.use(ctx, cn, key, wait, talk); err == nil {
			return nil
		}
	}
	if cn == nil || !cn.answered && !errors.Is(err, os.ErrDeadlineExceeded) && b.client.interrupted(ctx) == nil {
		if cn, err = b.client.dial(ctx, b.address); err == nil {
			if err = b.use(ctx, cn, key, wait, talk); err == nil {
				return nil
			}
		}
	}
	if cause := b.client.interrupted(ctx); cause != nil {
		return cause
	}
	return fmt.Errorf("%v request to %s: %w", key, b.address, err)
}

// use runs talk on cn, and then pools or closes it.
func (b *broker) use(ctx context.Context, cn *conn, key protocol.ApiKey, wait time.Duration, talk func(*conn) error) error {
	cn.begin(wait)
	stop := context.AfterFunc(ctx, cn.close)
	err := talk(cn)
	intact := stop()
	switch {
	case err != nil:
		cn.close()
		if !errors.Is(ctx.Err(), context.Canceled) {
			b.dropIdle() // what broke or stalled this connection has probably done the same to them
		}
	case cn.throttle > 0:
		pause := min(cn.throttle, maxThrottle)
		b.throttle(key, pause)
		if intact {
			time.AfterFunc(pause, func() { b.put(cn) }) // the broker does not read from it until then
		}
	case intact:
		b.put(cn)
	}
	return err
}

func (b *broker) throttle(key protocol.ApiKey, pause time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.throttled == nil {
		b.throttled = map[protocol.ApiKey]time.Time{}
	}
	if until := time.Now().Add(pause); until.After(b.throttled[key]) {
		b.throttled[key] = until
	}
}

func (b *broker) obeyThrottle(ctx context.Context, key protocol.ApiKey) error {
	b.mu.Lock()
	until, ok := b.throttled[key]
	b.mu.Unlock()
	if ok && time.Until(until) > 0 {
		return b.client.sleep(ctx, time.Until(until))
	}
	return b.client.interrupted(ctx)
}

// take returns a pooled connection, or nil.
func (b *broker) take() *conn {
	b.mu.Lock()
	defer b.mu.Unlock()
	last := len(b.idle) - 1
	if last < 0 {
		return nil
	}
	cn := b.idle[last]
	b.idle = slices.Delete(b.idle, last, last+1)
	cn.expiry.Stop()
	return cn
}

func (b *broker) put(cn *conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle = append(b.idle, cn)
	if cn.expiry == nil {
		cn.expiry = time.AfterFunc(b.client.limits.idle, func() { b.expire(cn) })
	} else {
		cn.expiry.Reset(b.client.limits.idle)
	}
}

func (b *broker) expire(cn *conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.Index(b.idle, cn); i >= 0 {
		b.idle = slices.Delete(b.idle, i, i+1)
		cn.close()
	}
}

func (b *broker) dropIdle() {
	for cn := b.take(); cn != nil; cn = b.take() {
		cn.close()
	}
}
