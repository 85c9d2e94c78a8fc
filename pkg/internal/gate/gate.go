// Package gate decides whether a route may call its handler, from what earlier calls returned.
//
// A gate shuts when a call finds the dependency down, or, with the breaker on, when calls fail across many keys. While
// it is shut only probes pass. The first success reopens it, and concurrency then doubles with each round of successes.
// It does no I/O and reads no clock: times are nanoseconds on any one scale.
package gate

import (
	"slices"
	"time"
)

const (
	// TripKeys is how many different keys must fail, with no success between them, to trip the breaker.
	TripKeys = 16

	firstPause = 10 * time.Millisecond
	lastPause  = 2 * time.Second
)

// Gate is not safe for concurrent use.
type Gate struct {
	concurrency int
	breaker     bool

	calls       Call // the latest to start
	lastSuccess Call // the latest to start among those that succeeded
	successes   uint64
	succeededAt int64
	failed      uint64
	failures    []failure // since the last success, one for each key

	shut      bool
	shutAt    Call // the latest call that had started when it shut
	openedAt  Call // and when it opened again
	witnesses int  // calls of new records that have failed since it shut
	probeAt   int64
	pause     time.Duration
	limit     int
}

// Call numbers calls in the order they start, from 1.
type Call uint64

// Start is what the gate needs to know later about a call.
type Start struct {
	Call        Call
	successes   uint64
	lastSuccess Call
}

// Suspicion is what the gate remembers about a record that it has held back. The zero value is a record it has not.
type Suspicion struct {
	began Start // of the call that was held back
	until Call  // the latest call that had started by the end of that one
}

// confirmedBy reports whether a call of the suspect began only after a later call than its first had succeeded.
func (s *Suspicion) confirmedBy(call Start) bool { return s.until != 0 && call.lastSuccess > s.until }

type failure struct {
	call   Call
	key    uint64
	failed uint64 // Gate.failed at the time
}

// New returns an open gate.
func New(concurrency int, breaker bool) *Gate {
	return &Gate{concurrency: concurrency, breaker: breaker, limit: concurrency}
}

// Shut reports whether only probes may start.
func (g *Gate) Shut() bool { return g.shut }

// Limit returns how many calls may run at once.
func (g *Gate) Limit() int { return g.limit }

// ProbeAt returns when a shut gate lets the next call through, whether or not the last has returned.
func (g *Gate) ProbeAt() int64 { return g.probeAt }

// Begin notes that n calls start, one after the other, and returns the first.
func (g *Gate) Begin(now int64, n int) Start {
	if g.shut {
		g.probeAt = now + int64(g.pause)
		g.pause = min(2*g.pause, lastPause)
	}
	first := Start{g.calls + 1, g.successes, g.lastSuccess}
	g.calls += Call(n)
	return first
}

// Succeeded notes a success. It opens the gate if the call began after the gate shut.
func (g *Gate) Succeeded(now int64, call Call) {
	g.successes++
	g.lastSuccess, g.succeededAt = max(g.lastSuccess, call), now
	g.failures = g.failures[:0]
	switch {
	case !g.shut:
		g.limit = min(g.limit+1, g.concurrency)
	case call > g.shutAt:
		g.open()
	}
}

// Overlook widens the ramp by n calls that are left over from an outage, and may hang until they time out.
func (g *Gate) Overlook(n int) { g.limit = min(g.limit+n, g.concurrency) }

// Rejected notes a failure that says nothing about the dependency, such as a permanent one.
func (g *Gate) Rejected() { g.failed++ }

// Down notes a call that found the dependency down. It reports whether to hold the record back, with no attempt spent;
// if not, the failure is the record's own. Guilty says that an earlier delivery of it already had that verdict.
func (g *Gate) Down(call Start, s *Suspicion, guilty bool) (hold bool) {
	suspected := s.until != 0
	switch {
	case guilty && !g.shut, s.confirmedBy(call):
		return false
	case suspected && g.shut && g.witnesses == 1 && g.successes > s.began.successes:
		// Nothing else has failed, and something succeeded beside its first call.
		g.open()
		return false
	}
	if !g.shut && g.lastSuccess < call.Call { // otherwise the news is stale
		g.close()
	}
	g.suspect(call, s)
	return true
}

// Failed notes an ordinary failure, and reports whether to hold the record back as Down does. FailingSince is when the
// record first failed, or 0 if this is its first delivery.
func (g *Gate) Failed(call Start, s *Suspicion, key uint64, failingSince int64, timedOut bool) (hold bool) {
	g.failed++
	suspected := s.until != 0
	switch {
	case s.confirmedBy(call):
		return false
	case !g.shut && call.Call <= g.openedAt && (g.breaker || timedOut): // it has outlasted the outage that it met
	case !g.shut:
		// A record that was failing while others succeeded says nothing about the dependency.
		evidence := g.breaker && !suspected && (failingSince == 0 || g.succeededAt < failingSince)
		if !evidence || !g.trips(call.Call, key) {
			return false
		}
		g.close()
		g.witnesses = TripKeys
	case !g.breaker && !timedOut: // the dependency has answered
		if call.Call > g.shutAt {
			g.open()
		}
		return false
	}
	g.suspect(call, s)
	return true
}

// trips notes a failed key and reports whether the failures make an outage. Failures often return sooner than
// successes, so they must also outnumber, three to one, the calls that began among them and have not returned.
func (g *Gate) trips(call Call, key uint64) bool {
	if slices.ContainsFunc(g.failures, func(f failure) bool { return f.key == key }) {
		return false
	}
	if len(g.failures) == TripKeys {
		g.failures = slices.Delete(g.failures, 0, 1)
	}
	g.failures = append(g.failures, failure{call, key, g.failed})
	first, last := call, call
	for _, f := range g.failures {
		first, last = min(first, f.call), max(last, f.call)
	}
	began, returned := uint64(last-first)+1, g.failed-g.failures[0].failed+1
	return len(g.failures) == TripKeys && 4*returned >= 3*began
}

func (g *Gate) suspect(call Start, s *Suspicion) {
	if s.until == 0 {
		g.witnesses++
		*s = Suspicion{began: call, until: g.calls}
	}
}

func (g *Gate) close() {
	g.shut, g.shutAt, g.witnesses = true, g.calls, 0
	g.probeAt, g.pause, g.limit = 0, firstPause, g.concurrency
	g.failures = g.failures[:0]
}

// open ramps up unless the first probe already got through, which shows that there was no outage.
func (g *Gate) open() {
	g.shut, g.openedAt = false, g.calls
	if g.pause > 2*firstPause {
		g.limit = min(2, g.concurrency)
	}
}
