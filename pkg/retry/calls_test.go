package retry_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestATimeoutIsAnOrdinaryFailureAndEveryCallGetsItInFull(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Timeout, r.cfg.Concurrency = 150*time.Millisecond, 1
	r.send(numbered(4, 1)...) // the last waits for longer than a timeout before its call
	p := r.start(func(ctx context.Context, _ *retry.Message) error {
		<-ctx.Done()
		return ctx.Err()
	})

	for _, e := range p.awaitEvents(retry.DeadLettered, 4) {
		equal(t, "reason", e.Reason, retry.ReasonExhausted)
		equal(t, "is a deadline", errors.Is(e.Err, context.DeadlineExceeded), true)
		contains(t, e.Message.Failure().Error, "timed out after 150ms")
	}
	calls := p.calls()
	equal(t, "calls", len(calls), 8)
	for i := 1; i < len(calls); i++ {
		notBefore(t, fmt.Sprint("the end of call ", i), calls[i].ended, calls[i-1].ended.Add(r.cfg.Timeout))
	}
}

func TestEachCallInAStreakHasItsOwnMinute(t *testing.T) {
	t.Parallel()
	const n = 5000
	r := newRig(t, 1)
	r.cfg.Order = retry.ByPartition
	r.send(numbered(n, 1)...)
	var previous context.Context
	var previousEnded time.Time
	p := r.startBare(func(ctx context.Context, m *retry.Message) error {
		switch m.Position().Offset % 500 {
		case 498:
			previous = ctx
			_ = ctx.Done()
			previousEnded = time.Now()
		case 499:
			deadline, _ := ctx.Deadline()
			notBefore(t, "the deadline", deadline, previousEnded.Add(time.Minute))
			notBefore(t, "a minute from now", time.Now().Add(time.Minute), deadline)
			equal(t, "the previous call's context", previous.Err(), context.Canceled)
		}
		return ctx.Err()
	})
	p.awaitCount(retry.Succeeded, n)
	equal(t, "failures", p.count(retry.Retried), 0)
}

func TestAPanicOrGoexitIsAnOrdinaryFailure(t *testing.T) {
	t.Parallel()
	for want, die := range map[string]func(){
		"panic: out of cheese": func() { panic("out of cheese") },
		"nil pointer":          func() { *map[int]*int{}[0] = 1 },
		"goroutine exited":     runtime.Goexit,
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1)
			r.cfg.Concurrency = 1 // a slot that is not given back stops everything
			r.send(msg("k", "dies"), msg("k", "lives"))
			p := r.start(func(_ context.Context, m *retry.Message) error {
				if string(m.Value) == "dies" {
					die()
				}
				return nil
			})

			dead := r.Await(r.dlt(), 1)[0]
			contains(t, string(header(dead, errorHeader)), want)
			if want != "goroutine exited" {
				contains(t, string(header(dead, "kafka_exception-stacktrace")), "calls_test.go")
			}
			equalLists(t, "calls", values(p.calls()), "dies", "lives", "dies")
		})
	}
}

func TestACallThatIgnoresItsContextKeepsItsKeyAndSlot(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.cfg.Timeout = soon
	r.send(msg("k", "deaf"), msg("k", "behind it"), msg("other", "passes"))
	released, release := latch(t)
	p := r.start(func(_ context.Context, m *retry.Message) error {
		if string(m.Value) == "deaf" {
			<-released
		}
		return nil
	})

	contains(t, p.awaitProblem(retry.ProblemHandler).String(), r.topic+"-0@0", "ignored the end of its context")
	p.awaitEvents(retry.Succeeded, 1)
	equal(t, "calls", len(p.calls()), 2)
	equal(t, "slots taken", p.Stats().Running, 1)

	release()
	r.awaitCommit(r.cfg.Route.Main(), 0, 3)
	p.awaitHealth()
	equal(t, "a late success is forwarded", len(r.Await(r.tier(0), 0)) > 0, false)
}

func TestPermanentSkipsTheRetries(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.send(msg("k", "bad"), msg("k", "good"))
	p := r.start(func(ctx context.Context, m *retry.Message) error {
		if err := retry.Permanent(failFirst("bad")(ctx, m)); err != nil {
			return fmt.Errorf("charging: %w", err)
		}
		return retry.After(never, nil)
	})

	r.awaitCommit(r.cfg.Route.Main(), 0, 2)
	dead := r.Await(r.dlt(), 1)
	equal(t, "dead letters", len(dead), 1)
	equal(t, "reason", string(header(dead[0], "reprise_reason")), "permanent")
	equal(t, "error", string(header(dead[0], errorHeader)), "charging: boom")
	equal(t, "retries", len(r.Await(r.tier(0), 0)), 0)
	equal(t, "calls", len(p.calls()), 2)
}

func TestUndecodableJSONGoesStraightToTheDeadLetters(t *testing.T) {
	t.Parallel()
	type order struct{ Amount int }
	r := newRig(t, 1, never)
	r.send(msg("k", `{"amount":`), msg("k", `{"amount":"ten"}`), kafka.Message{}, msg("k", `{"amount":10}`))
	decoded := make(chan order, 4)
	r.start(retry.JSON(func(_ context.Context, _ *retry.Message, o order) error {
		decoded <- o
		return nil
	}))

	r.awaitCommit(r.cfg.Route.Main(), 0, 4)
	equal(t, "dead letters", len(r.Await(r.dlt(), 3)), 3)
	equal(t, "retries", len(r.Await(r.tier(0), 0)), 0)
	equal(t, "orders", len(decoded), 1)
	equal(t, "order", <-decoded, order{10})
}

func TestRunPassesItsValuesThroughTheMiddleware(t *testing.T) {
	t.Parallel()
	type pathKey struct{}
	r := newRig(t, 1)
	r.cfg.Logger = quiet()
	r.send(msg("k", "v"))
	step := func(name string) retry.Middleware {
		return func(next retry.Handler) retry.Handler {
			return func(ctx context.Context, m *retry.Message) error {
				return next(context.WithValue(ctx, pathKey{}, fmt.Sprint(ctx.Value(pathKey{}), " ", name)), m)
			}
		}
	}
	ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), pathKey{}, "run"), patience)
	defer cancel()
	var path string
	must(t, retry.Run(ctx, r.cfg, retry.Chain(func(ctx context.Context, _ *retry.Message) error {
		path = fmt.Sprint(ctx.Value(pathKey{}))
		cancel()
		return nil
	}, step("outer"), step("inner"))))
	equal(t, "path", path, "run outer inner")
	equal(t, "commit", r.committed(r.cfg.Route.Main(), 0), 1)
}
