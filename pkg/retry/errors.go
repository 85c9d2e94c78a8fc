package retry

import (
	"errors"
	"slices"
	"time"
)

// ErrTimeout and ErrPanic match the failure of a call that ran out of time or panicked. Both are ordinary failures, so
// an allow list in [Config.RetryOn] must name them if they are to be retried.
var (
	ErrTimeout = errors.New("the handler timed out")
	ErrPanic   = errors.New("the handler panicked")
)

// Permanent marks err as one that no retry can mend: the record is dead-lettered now. Nil stays nil.
//
// Permanent, [After], [Postpone] and [Down] keep err's text, and are found however they are wrapped. Where one wraps
// another, the outer one counts.
func Permanent(err error) error { return mark(err, markPermanent, 0) }

// After asks for a retry no sooner than d, as when a server sends Retry-After. It spends an attempt, and can only
// lengthen the route's delay. Beyond 30 days the record is dead-lettered. Nil stays nil.
func After(d time.Duration, err error) error { return mark(err, markAfter, d) }

// Postpone says that the record cannot be handled yet, through no fault of its own. It comes back no sooner than d
// (at most 30 days) with no attempt spent, and is never dead-lettered for this. Nil stays nil.
func Postpone(d time.Duration, err error) error { return mark(err, markPostpone, d) }

// Down says that a dependency is down, so that any record would fail. The route holds, spends no attempts, and probes
// with different records until one succeeds. A record that draws Down again after another has succeeded has an
// ordinary failure, so it cannot hold the route for ever. Nil stays nil.
func Down(err error) error { return mark(err, markDown, 0) }

// IsPermanent reports whether err is marked by [Permanent].
func IsPermanent(err error) bool { return markOf(err).kind == markPermanent }

type markKind int

const (
	markNone markKind = iota
	markPermanent
	markAfter
	markPostpone
	markDown
)

// marked is an error with the handler's word on what to do about it.
type marked struct {
	error
	kind markKind
	wait time.Duration
}

func (m *marked) Unwrap() error { return m.error }

func mark(err error, kind markKind, wait time.Duration) error {
	if err == nil {
		return nil
	}
	return &marked{err, kind, wait}
}

func markOf(err error) marked {
	if m, ok := errors.AsType[*marked](err); ok {
		return *m
	}
	return marked{error: err}
}

// Matcher selects errors. It is called concurrently.
type Matcher func(error) bool

// Is selects errors that are, or wrap, one of the targets.
func Is(targets ...error) Matcher {
	return func(err error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
}

// As selects errors that are, or wrap, an E.
func As[E error]() Matcher {
	return func(err error) bool {
		_, ok := errors.AsType[E](err)
		return ok
	}
}

// Or selects the errors that m or other selects.
func (m Matcher) Or(other Matcher) Matcher {
	return func(err error) bool { return m(err) || other(err) }
}
