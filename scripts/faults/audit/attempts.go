package audit

import (
	"cmp"
	"slices"
	"time"
)

// A fault can undo the work that was not yet committed when it began, and work until its victims have noticed that it
// is over, which takes a request timeout.
const (
	beforeFault = 3 * time.Second
	afterFault  = 10 * time.Second
)

// checkAttempts follows each call back to the failure that caused it, and checks its number and its time.
func (j *judge) checkAttempts(s *story) {
	route, final := j.Route, false
	for _, c := range s.calls {
		final = final || c.Result == Permanent || c.Result == Failed && c.Attempt >= route.Attempts
		attempt, due := 1, int64(0)
		if c.Cause != 0 {
			i := slices.IndexFunc(s.calls, func(other Call) bool { return other.End == c.Cause })
			if i < 0 || s.calls[i].Result == Succeeded || s.calls[i].Result == Permanent {
				j.violate(Attempts, s.calls, "%s had a retry that no failure called for", s.Place)
				continue
			}
			attempt, due = route.next(s.calls[i])
		}
		switch {
		case c.Attempt > route.Attempts:
			j.violate(Attempts, s.calls, "%s had attempt %d of %d", s.Place, c.Attempt, route.Attempts)
		case c.Attempt != attempt:
			j.violate(Attempts, s.calls, "%s had attempt %d in place of %d", s.Place, c.Attempt, attempt)
		}
		if c.Start < due {
			j.violate(Early, s.calls, "%s had attempt %d early by %s", s.Place, c.Attempt, time.Duration(due-c.Start))
		}
	}
	if len(s.letters) > 0 && !final {
		j.violate(Attempts, s.calls, "%s is a dead letter with attempts left", s.Place)
	}
}

// next returns the number and the due time of the call that follows one that did not succeed.
func (r Route) next(c Call) (attempt int, due int64) {
	if c.Result == Postponed {
		return c.Attempt, c.End + int64(c.Wait)
	}
	delay := r.Delays[min(max(c.Attempt, 1), len(r.Delays))-1]
	return c.Attempt + 1, c.End + int64(max(delay, c.Wait))
}

// checkRepeats requires a fault for any two calls with the same cause.
func (j *judge) checkRepeats(s *story) {
	for i, c := range s.calls {
		if !j.disturbed(c) {
			j.verdict.Calm++
		}
		for _, earlier := range slices.Backward(s.calls[:i]) {
			if earlier.Cause != c.Cause {
				continue
			}
			j.verdict.Repeats++
			// Two copies come of a write that was repeated or not committed. It needs no call, so any worker may have
			// made it since the record failed or, under Strict, was produced.
			copied := c.From != earlier.From && j.faulty(0, cmp.Or(c.Cause, s.Time.UnixNano()), earlier.Start)
			if !copied && !j.disturbed(earlier) && !j.disturbed(c) {
				j.violate(Repeat, s.calls, "%s had attempt %d twice, with no fault near", s.Place, c.Attempt)
			}
			break
		}
	}
}

func (j *judge) disturbed(c Call) bool { return j.faulty(c.Worker, c.Start, c.End) }

// faulty reports whether a fault could have undone what a worker, or any for 0, did between two times.
func (j *judge) faulty(worker int, from, to int64) bool {
	for i := range j.Faults {
		f := &j.Faults[i]
		if f.Begin.UnixNano()-int64(beforeFault) <= to && from <= f.End.UnixNano()+int64(afterFault) && !f.Harmless &&
			(f.Worker == 0 || worker == 0 || f.Worker == worker) && (f.Route == "" || f.Route == j.Route.Topic) {
			return true
		}
	}
	return false
}
