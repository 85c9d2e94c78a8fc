package retrytest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// Record follows one message through its deliveries. On a broker its methods first
// wait, for up to a minute, until it has succeeded or is dead-lettered. If they fail
// the test, they list what happened instead.
type Record struct {
	t    testing.TB
	name string

	mu      sync.Mutex
	calls   int
	events  []retry.Event
	settled chan struct{} // closed when there is no more to wait for
}

// Events returns the record's outcomes in order. On a broker these are the
// durable ones, without blocking retries.
func (r *Record) Events() []retry.Event {
	r.t.Helper()
	select {
	case <-r.settled:
	case <-time.After(patience):
		r.fail(fmt.Sprintf("succeed or be dead-lettered within %v", patience))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

// SucceedsAfter fails the test unless the record succeeds, on the delivery with this number.
func (r *Record) SucceedsAfter(attempts int) {
	r.t.Helper()
	r.endsWith(retry.Succeeded, attempts)
}

// DeadLetteredAfter fails the test unless the record lands on a dead-letter topic after this
// many deliveries. The event has the topic, the reason and the handler's last error.
func (r *Record) DeadLetteredAfter(attempts int) retry.Event {
	r.t.Helper()
	return r.endsWith(retry.DeadLettered, attempts)
}

// HandledOnce fails the test unless the handler succeeds with the record at its
// first call, and gets no second one before the test ends.
func (r *Record) HandledOnce() {
	r.t.Helper()
	r.SucceedsAfter(1)
	once := func() {
		r.t.Helper()
		r.mu.Lock()
		calls := r.calls
		r.mu.Unlock()
		if calls != 1 && !r.t.Failed() {
			r.fail(fmt.Sprintf("be handled once, but it got %d calls", calls))
		}
	}
	once()
	r.t.Cleanup(once)
}

func (r *Record) endsWith(outcome retry.Outcome, attempts int) retry.Event {
	r.t.Helper()
	var last retry.Event
	if events := r.Events(); len(events) > 0 {
		last = events[len(events)-1]
	}
	if last.Outcome != outcome || last.Attempt != attempts {
		r.fail(fmt.Sprintf("end as %s on attempt %d", outcome, attempts))
	}
	return last
}

func (r *Record) fail(wanted string) {
	r.t.Helper()
	const shown = 20
	r.mu.Lock()
	defer r.mu.Unlock()
	var story strings.Builder
	for _, e := range r.events[max(0, len(r.events)-shown):] {
		fmt.Fprintf(&story, "\n\tattempt %d: %s", e.Attempt, e.Outcome)
		if e.Reason != "" {
			fmt.Fprintf(&story, " (%s)", e.Reason)
		}
		if e.Delay > 0 {
			fmt.Fprintf(&story, ", next call in %v", e.Delay)
		}
		if e.Err != nil {
			fmt.Fprintf(&story, ": %v", e.Err)
		}
	}
	if len(r.events) == 0 {
		story.WriteString(" none")
	}
	r.t.Fatalf("retrytest: %s should %s; its outcomes:%s", r.name, wanted, &story)
}

func (r *Record) called() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls++
}

// observe also settles a record whose next call is too far off to wait for.
func (r *Record) observe(e retry.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
	slices.SortStableFunc(r.events, func(a, b retry.Event) int { return a.Attempt - b.Attempt })
	select {
	case <-r.settled:
	default:
		if e.Outcome == retry.Succeeded || e.Outcome == retry.DeadLettered || e.Delay >= patience {
			close(r.settled)
		}
	}
}
