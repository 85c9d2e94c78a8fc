package group

import (
	"context"
	"math"
	"math/rand/v2"
	"time"
)

// grace is how long a member that is stopping waits for each request that is worth finishing.
const grace = 2 * time.Second

// slots is how many moments in each interval a process's members share out for
// heartbeats. More would wake an idle process more often; fewer would need more
// connections, since each request in flight takes one.
const slots = 3

// backoff is the wait after that many failures in a row: none at first, then
// from about 20 ms, doubling up to about a second.
func backoff(failures int) time.Duration {
	if failures == 0 {
		return 0
	}
	limit := 20 * time.Millisecond << min(failures-1, 6)
	return limit - rand.N(limit/4)
}

// untilSlot is the wait for the next of a series of moments, an interval apart,
// that all callers with the same interval and slot share.
func untilSlot(interval time.Duration, slot int) time.Duration {
	now := time.Duration(time.Now().UnixNano())
	return interval - (now+interval*time.Duration(slot)/slots)%interval
}

// outlive returns a context that ends grace after ctx, or after now if ctx has ended.
func outlive(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() { stop(); cancel() }
}

func milliseconds(d time.Duration) int32 { return int32(min(d.Milliseconds(), math.MaxInt32)) }
