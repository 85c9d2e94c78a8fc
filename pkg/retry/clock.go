package retry

import "time"

// instant is a wall-clock time in nanoseconds since the Unix epoch, because due times travel between hosts.
type instant int64

func clock() instant { return instant(time.Now().UnixNano()) }

var loaded = time.Now()

// uptime is the monotonic clock, for timing calls.
func uptime() time.Duration { return time.Since(loaded) }

// atMillis converts a time from Kafka. One that nanoseconds cannot hold becomes the year 2200.
func atMillis(ms int64) instant {
	const year2200 = 7_258_118_400_000
	return instant(min(max(ms, 0), year2200) * int64(time.Millisecond))
}

func (t instant) add(d time.Duration) instant    { return t + instant(d) }
func (t instant) sub(from instant) time.Duration { return time.Duration(t - from) }
func (t instant) time() time.Time                { return time.Unix(0, int64(t)) }
func (t instant) millis() int64                  { return int64(t) / int64(time.Millisecond) }

// dueMillis rounds up, so that storing a due time never makes a record early.
func (t instant) dueMillis() int64 { return t.add(time.Millisecond - 1).millis() }
