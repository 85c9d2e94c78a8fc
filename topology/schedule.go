package topology

import (
	"slices"
	"time"
)

// MaxDelay is the longest that a record can be made to wait.
const MaxDelay = 30 * day

const (
	day       = 24 * time.Hour
	maxDelays = 1000 // entries in a schedule
	maxTiers  = 100  // distinct retry topics
)

func defaultDelays() []time.Duration {
	return []time.Duration{10 * time.Second, time.Minute, 10 * time.Minute}
}

// Fixed returns n equal delays. As Route.Delays that is n retry topics; for one topic that is used n times,
// give one delay and set Attempts. A schedule of more than 1,000 delays is refused by [Route.Validate].
func Fixed(delay time.Duration, n int) []time.Duration {
	return slices.Repeat([]time.Duration{delay}, scheduleLength(n))
}

// Exponential returns n delays that start at first and grow by factor up to limit. A limit of 0 means [MaxDelay].
// Each step is cut to whole milliseconds, as in Spring, so that names made from the delays agree.
func Exponential(first time.Duration, factor float64, limit time.Duration, n int) []time.Duration {
	if limit == 0 {
		limit = MaxDelay
	}
	delays := make([]time.Duration, scheduleLength(n))
	next := min(first, limit)
	for i := range delays {
		delays[i] = next
		if ms := float64(next.Milliseconds()) * factor; ms < float64(limit.Milliseconds()) {
			next = time.Duration(ms) * time.Millisecond
		} else {
			next = limit
		}
	}
	return delays
}

// scheduleLength keeps an absurd n just long enough to be refused, instead of allocating it.
func scheduleLength(n int) int { return min(max(n, 0), maxDelays+1) }
