//go:build realkafka

package spring

import (
	"context"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// sendDoomed produces a record that always fails, and returns its origin, in which no field is zero.
func (r *rig) sendDoomed() retry.Position {
	r.t.Helper()
	origin := retry.Position{Topic: r.main().Topic, Partition: 2, Offset: 1, Time: time.UnixMilli(time.Now().UnixMilli() - 1234)}
	healthy, doomed := order("healthy", 0), order("doomed", always)
	healthy.Partition, doomed.Partition, doomed.Time = origin.Partition, origin.Partition, origin.Time
	r.Produce(origin.Topic, healthy, doomed)
	return origin
}

// checkJourney awaits the three attempts at the doomed record and its dead letter, and returns the attempts.
func (r *rig) checkJourney() []call {
	r.t.Helper()
	r.Await(r.dlt().Topic, 1)
	var calls []call
	for _, c := range r.awaitCalls(4) {
		if c.key == "doomed" {
			calls = append(calls, c)
		}
	}
	if len(calls) != 3 {
		r.t.Fatalf("got the calls %v, want three", calls)
	}
	for i, tier := range r.cfg.Route.Tiers() {
		failed, retried := calls[i], calls[i+1]
		equal(r.t, "topic", retried.topic, tier.Topic)
		equal(r.t, "attempt", retried.attempt, i+2)
		if wait := retried.at.UnixMilli() - failed.at.UnixMilli(); wait < tier.Delay.Milliseconds() {
			r.t.Errorf("attempt %d came after %d ms, want %v", retried.attempt, wait, tier.Delay)
		}
	}
	return calls
}

func TestWeRetryWhatSpringFailed(t *testing.T) {
	t.Parallel()
	r := newRig(t, indexNames)
	r.startSpring(r.main())
	delays := r.cfg.Route.Delays
	r.cfg.Route.Delays = []time.Duration{time.Hour, delays[1]} // so that only Spring's header can make it due
	r.awaitShare(r.tier(0), r.startReprise(retry.RetriesOnly))
	r.cfg.Route.Delays = delays
	origin := r.sendDoomed()

	calls := r.checkJourney()
	for _, c := range calls[1:] {
		equal(t, "origin", c.message.Origin(), origin)
	}
	checkSpringsFailure(t, calls[1].message)
	due := dueTime(r.Await(r.tier(0).Topic, 1)[0])
	if calls[1].at.Before(due) {
		t.Errorf("retried at %v, though Spring made it due at %v", calls[1].at, due)
	}
}

func TestSpringRetriesWhatWeFailed(t *testing.T) {
	t.Parallel()
	r := newRig(t, defaultNames)
	spring := r.startSpring(r.tier(0), r.tier(1))
	r.awaitShare(r.tier(0), spring) // or a slow start could pass for the wait
	r.startReprise(retry.MainOnly)
	r.sendDoomed()

	r.checkJourney()
	equal(t, "calls in Spring", len(spring.calls()), 2)
}

func TestARecordChangesSidesAtEveryHop(t *testing.T) {
	t.Parallel()
	r := newRig(t, indexNames)
	spring := r.startSpring(r.tier(0), r.dlt())
	r.startReprise(retry.MainOnly)
	origin := r.sendDoomed()
	r.Await(r.tier(1).Topic, 1)
	r.awaitCommits(r.tier(0))
	r.startReprise(retry.RetriesOnly)

	calls := r.checkJourney()
	equal(t, "ID", calls[2].message.ID(), calls[0].message.ID())
	checkSpringsFailure(t, calls[2].message)
	r.checkSpringBuries(spring, origin)
}

func TestSpringReadsOurDeadLetter(t *testing.T) {
	t.Parallel()
	for _, listener := range []string{defaultNames, blocking} {
		t.Run(listener, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, listener)
			r.startReprise(retry.AllStages)
			r.checkSpringBuries(r.startSpring(r.dlt()), r.sendDoomed())
		})
	}
}

func TestWeReadSpringsDeadLetter(t *testing.T) {
	t.Parallel()
	for listener, attempts := range map[string]int{defaultNames: 3, blocking: 1} {
		t.Run(listener, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, listener)
			r.startSpring(r.stages()...)
			origin := r.sendDoomed()
			r.Await(r.dlt().Topic, 1)
			letters := make(chan *retry.Message, 1)
			r.cfg.DeadLetterHandler = func(_ context.Context, m *retry.Message) error { letters <- m; return nil }
			r.startReprise(retry.RetriesOnly)

			eventually(t, "the dead letter", func() bool { return len(letters) > 0 })
			letter := <-letters
			equal(t, "origin", letter.Origin(), origin)
			equal(t, "attempt", letter.Attempt(), attempts)
			equal(t, "reason", letter.Failure().Reason, retry.ReasonExhausted)
			checkSpringsFailure(t, letter)
		})
	}
}

func TestOnlySpringIgnoresTheGroupHeader(t *testing.T) {
	t.Parallel()
	r := newRig(t, defaultNames)
	r.Produce(r.main().Topic, order("fails once in each group", 1))
	spring := r.startSpring(r.stages()...)
	r.awaitCommits(r.main())
	theirs := r.tier(0)
	r.cfg.Route.Group = r.Unique("shipping")
	reprise := r.startReprise(retry.AllStages)

	r.Await(r.tier(0).Topic, 2)
	r.awaitCommits(theirs, r.tier(0))
	r.awaitCalls(5)
	equal(t, "calls in Spring", len(spring.calls()), 3)
	equal(t, "calls in reprise", len(reprise.calls()), 2)
}

func TestSpringDoesNotWaitLongerThanADay(t *testing.T) {
	t.Parallel()
	r := newRig(t, defaultNames)
	r.startSpring(r.tier(0))
	r.startReprise(retry.MainOnly, func(next retry.Handler) retry.Handler {
		return func(ctx context.Context, m *retry.Message) error { return retry.After(25*time.Hour, next(ctx, m)) }
	})
	r.Produce(r.main().Topic, order("tomorrow", 1))

	retried := r.awaitCalls(2)[1]
	if due := dueTime(r.Await(r.tier(0).Topic, 1)[0]); due.Sub(retried.at) < 24*time.Hour {
		t.Errorf("the record was due at %v, want more than a day after its retry at %v", due, retried.at)
	}
}

func checkSpringsFailure(t *testing.T, m *retry.Message) {
	t.Helper()
	equal(t, "error type", m.Failure().Type, "java.lang.IllegalStateException")
	if text := m.Failure().Error; !strings.HasSuffix(text, "declined by Spring") {
		t.Errorf("got the error %q, want Spring's", text)
	}
	equal(t, "headers left to the handler", len(m.Headers()), 0)
}

// checkSpringBuries awaits the call of Spring's dead-letter listener for a record that last failed in reprise.
func (r *rig) checkSpringBuries(spring *instance, origin retry.Position) {
	r.t.Helper()
	eventually(r.t, "Spring to read the dead letter", func() bool { return len(jvm.heard(spring.name, "dead")) > 0 })
	letter := jvm.heard(spring.name, "dead")[0]
	equal(r.t, "key", letter.Get("key"), "doomed")
	equal(r.t, "headers", letter.Get("headers"), fmt.Sprintf("[%s, %d, %d, %d, %s, declined by reprise]",
		origin.Topic, origin.Partition, origin.Offset, origin.Time.UnixMilli(), r.cfg.Route.Group))
}

func dueTime(m kafka.Message) (due time.Time) {
	for _, h := range m.Headers {
		if h.Key == "retry_topic-backoff-timestamp" {
			due = time.UnixMilli(new(big.Int).SetBytes(h.Value).Int64())
		}
	}
	return due
}
