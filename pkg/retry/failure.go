package retry

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"strings"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/clip"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
)

// longestText bounds an error's text in logs and problems.
const longestText = 2 << 10

// downType is the error type stored for a Down that proved to be the record's own failure.
const downType = "retry.Down"

// failure is a failed call with everything worked out that needs the user's code, so that it can be settled under the
// pipeline's lock.
type failure struct {
	verdict
	record   record
	own      batch.Headers // see readEnvelope
	err      error
	text     string // for the log
	at       instant
	mark     markKind
	timedOut bool
	last     envelope.Envelope // the delivery that failed
	next     envelope.Envelope // what the forward says
	forward  batch.Record
}

// history is what a record's failures in this process have added to its headers.
type history struct {
	tries        int   // blocking retries in this delivery
	firstFailure int64 // in milliseconds
}

// judge decides on the call that failed with f.err, and fills in the rest of f. An error whose own methods panic, as a
// nil pointer's may, counts as that panic.
func (p *policy) judge(f *failure, r record, h history, now instant) {
	err := f.err
	defer func() {
		if v := recover(); v != nil {
			plain := *p // the matchers may be what panicked
			plain.retryOn, plain.noRetryOn, plain.inPlaceOn = nil, nil, nil
			plain.deadLetters = p.deadLetters[len(p.deadLetters)-1:]
			f.err = newPanicError(fmt.Sprintf("examining a %T: %v", err, v))
			plain.judge(f, r, h, now)
		}
	}()
	f.record, f.text, f.at, f.mark = r, clip.Text(err.Error(), longestText), now, markOf(err).kind
	_, f.timedOut = err.(*timeoutError) //nolint:errorlint // the worker adds it last
	f.own = r.readEnvelope(&f.last)
	f.next = f.last
	f.next.FirstFailure = cmp.Or(f.last.FirstFailure, h.firstFailure)
	if f.mark != markPostpone {
		f.next.FirstFailure = cmp.Or(f.next.FirstFailure, now.millis())
	}
	f.verdict = p.decide(situation{
		err: err, attempt: f.last.Attempt, tries: h.tries,
		failing: now.sub(atMillis(f.next.FirstFailure)), chance: rand.Float64(),
	})
	if f.outcome == Retried || f.outcome == DeadLettered {
		f.next.Attempt++
	}
	f.next.Due, f.next.Reason = now.add(f.wait).dueMillis(), string(f.reason)
	f.next.ErrorType, f.next.Error, f.next.Stack = typeOf(err), f.text, ""
	if f.mark == markDown {
		f.next.ErrorType = downType
	}
	if d, ok := errors.AsType[detailed](err); ok && d.Detail() != "" {
		f.next.Error += ": " + d.Detail()
	}
	if panicked, ok := errors.AsType[*panicError](err); ok {
		f.next.Stack = panicked.stack
	}
}

// encode sets f.forward, with its headers in buffer.
func (f *failure) encode(buffer *batch.Headers, recovererHeaders bool) {
	family := envelope.Retry
	if f.outcome == DeadLettered && recovererHeaders {
		family = envelope.Recoverer
	}
	f.forward = f.record.rewrap(buffer, f.own, &f.next, family, f.at)
}

func (f *failure) ticket() ticket {
	return ticket{event: f.event(), text: f.text, origin: f.last.Origin}
}

// history returns h after a blocking retry for f.
func (f *failure) history(h history) history {
	return history{tries: h.tries + 1, firstFailure: f.next.FirstFailure}
}

func (f *failure) event() Event {
	return Event{Outcome: f.outcome, Attempt: f.last.Attempt, Err: f.err, To: f.topic, Delay: f.wait, Reason: f.reason}
}

// typeOf names the outermost error that is more than a wrapper.
func typeOf(err error) string {
	for {
		name, inner := reflect.TypeOf(err).String(), errors.Unwrap(err)
		if inner == nil || name != "*fmt.wrapError" && !strings.HasPrefix(name, "*retry.") {
			return name
		}
		err = inner
	}
}

type detailed interface {
	error
	Detail() string
}

type panicError struct{ value, stack string }

// newPanicError must be called while the stack that panicked is still there.
func newPanicError(value string) error { return &panicError{value, string(debug.Stack())} }

func (e *panicError) Error() string      { return "panic: " + e.value }
func (*panicError) Is(target error) bool { return target == ErrPanic }

// timeoutError is what a call returned after its time was up.
type timeoutError struct {
	error
	after fmt.Stringer
}

func (e *timeoutError) Error() string {
	return "timed out after " + e.after.String() + ": " + e.error.Error()
}

func (e *timeoutError) Unwrap() error      { return e.error }
func (*timeoutError) Is(target error) bool { return target == ErrTimeout }
