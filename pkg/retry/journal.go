package retry

import (
	"sync/atomic"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"
)

// Each kind of line may come in a burst of burstLines, and then at linesPerSecond.
const (
	burstLines     = 100
	linesPerSecond = 5
)

// journal keeps a storm from flooding the log. It counts the lines that it leaves out.
type journal struct {
	log                             zerolog.Logger
	attempts, deadLetters, problems allowance
}

type allowance struct {
	limiter *rate.Limiter
	closed  atomic.Int64 // until this instant, which spares a storm the limiter's lock
	omitted atomic.Int64
}

func newJournal(log zerolog.Logger) *journal {
	j := &journal{log: log}
	for _, a := range []*allowance{&j.attempts, &j.deadLetters, &j.problems} {
		a.limiter = rate.NewLimiter(linesPerSecond, burstLines)
	}
	return j
}

func (a *allowance) admit(now instant) bool {
	if int64(now) >= a.closed.Load() {
		if a.limiter.AllowN(now.time(), 1) {
			return true
		}
		a.closed.Store(int64(now) + 1e9/linesPerSecond)
	}
	a.omitted.Add(1)
	return false
}

// summarize logs how many lines were left out since it last did.
func (j *journal) summarize() {
	attempts, dead, problems := j.attempts.omitted.Swap(0), j.deadLetters.omitted.Swap(0), j.problems.omitted.Swap(0)
	if attempts+dead+problems > 0 {
		j.log.Warn().Int64("failed_attempts", attempts).Int64("dead_letters", dead).Int64("problems", problems).
			Msgf("left out of the log: %d failed attempts, %d dead letters, %d problems", attempts, dead, problems)
	}
}

// attemptLine returns what logs a failed attempt, or nil. A dead letter is logged once it is stored.
func (e *pipeline) attemptLine(f *failure) func() {
	if f.outcome == DeadLettered || !e.journal.attempts.admit(f.at) {
		return nil
	}
	v, text, attempt, origin, stack := f.verdict, f.text, f.last.Attempt, positionOf(f.last.Origin), f.next.Stack
	return func() {
		level := zerolog.WarnLevel
		if v.outcome == Postponed {
			level = zerolog.InfoLevel
		}
		line := e.log.WithLevel(level).Str("error", text).Int("attempt", attempt).Stringer("delay", v.wait)
		if stack != "" {
			line.Str("stack", stack)
		}
		switch {
		case e.policy.repeatForever:
			line.Msgf("%s failed in the dead-letter handler, trying again in %s", origin, v.wait)
		case v.outcome == Postponed:
			line.Msgf("%s postponed for %s", origin, v.wait)
		case v.outcome == RetriedInPlace:
			line.Msgf("%s failed in attempt %d of %d, trying again in place in %s", origin, attempt, e.policy.attempts, v.wait)
		default:
			line.Msgf("%s failed attempt %d of %d, next in %s", origin, attempt, e.policy.attempts, v.wait)
		}
	}
}

func (e *pipeline) logDeadLetter(tk *ticket, now instant) {
	if !e.journal.deadLetters.admit(now) {
		return
	}
	e.afterUnlock(func() {
		e.log.Error().Str("error", tk.text).Int("attempt", tk.event.Attempt).Str("reason", string(tk.event.Reason)).
			Msgf("%s moved to %s", positionOf(tk.origin), tk.event.To)
	})
}
