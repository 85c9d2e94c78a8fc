package retrytest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

// fakeT is a test that panics with its failure.
type fakeT struct {
	testing.TB
	cleanups []func()
}

type failure string

func (*fakeT) Helper()                           {}
func (*fakeT) Log(...any)                        {}
func (*fakeT) Failed() bool                      { return false }
func (*fakeT) Context() context.Context          { return context.Background() }
func (t *fakeT) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }
func (t *fakeT) Errorf(text string, args ...any) { t.Fatalf(text, args...) }
func (*fakeT) Fatalf(text string, args ...any)   { panic(failure(fmt.Sprintf(text, args...))) }

func (t *fakeT) finish() {
	for _, f := range slices.Backward(t.cleanups) {
		f()
	}
}

func failureOf(test func(testing.TB)) (text failure) {
	defer func() { text, _ = recover().(failure) }()
	t := new(fakeT)
	defer t.finish()
	test(t)
	return ""
}

func card(name string) kafka.Message {
	return kafka.Message{Value: fmt.Appendf(nil, `{"card":%q}`, name)}
}

func failingOnce() retry.Handler {
	var failed atomic.Bool
	return func(context.Context, *retry.Message) error {
		if failed.Swap(true) {
			return nil
		}
		return errors.New("blip")
	}
}

func TestAWrongExpectationFailsAndTellsWhatHappened(t *testing.T) {
	t.Parallel()
	inPlace := retry.Config{Route: topology.Route{InPlace: []time.Duration{time.Millisecond}}}
	hourly := retry.Config{Route: topology.Route{Delays: []time.Duration{time.Hour}}}
	down := func(context.Context, *retry.Message) error { return retry.Down(errors.New("no route")) }
	for want, test := range map[string]func(testing.TB){
		"attempt 4: dead-lettered (exhausted): gateway timeout": func(t testing.TB) {
			retrytest.Rehearse(t, retry.Config{}, charge, card("cursed")).DeadLetteredAfter(3)
		},
		"attempt 2: succeeded": func(t testing.TB) {
			retrytest.Rehearse(t, retry.Config{}, charge, card("slow")).DeadLetteredAfter(2)
		},
		"attempt 1: interrupted: no route": func(t testing.TB) {
			retrytest.Rehearse(t, retry.Config{}, down, card("good")).HandledOnce()
		},
		"Concurrency": func(t testing.TB) {
			retrytest.Rehearse(t, retry.Config{Concurrency: -1}, charge, card("good"))
		},
		"the record should be handled once, but it got 2 calls": func(t testing.TB) {
			retrytest.Rehearse(t, inPlace, failingOnce(), card("good")).HandledOnce()
		},
		"-0@0 should be handled once, but it got 2 calls": func(t testing.TB) {
			retrytest.NewBroker(t).Run(inPlace, failingOnce()).Send(card("good")).HandledOnce()
		},
		"attempt 1: retried, next call in 1h0m0s": func(t testing.TB) {
			retrytest.NewBroker(t).Run(hourly, charge).Send(card("slow")).SucceedsAfter(2)
		},
	} {
		if got := failureOf(test); !strings.Contains(string(got), want) {
			t.Errorf("the failure is %q; want it to hold %q", got, want)
		}
	}
}

func TestABatchHandlerMeetsTheSameFatesWithAndWithoutABroker(t *testing.T) {
	t.Parallel()
	h := func(ctx context.Context, batch []*retry.Message) error {
		failed := retry.BatchError{}
		for _, m := range batch {
			if err := charge(ctx, m); err != nil {
				failed[m] = err
			}
		}
		return failed
	}
	var heard atomic.Int32
	cfg := retry.Config{Route: topology.Route{Attempts: 3}, OnEvent: func(retry.Event) { heard.Add(1) }}
	rehearse := func(m kafka.Message) *retrytest.Record { return retrytest.RehearseBatch(t, cfg, h, m) }
	for _, send := range []func(kafka.Message) *retrytest.Record{rehearse, retrytest.NewBroker(t).RunBatch(cfg, h).Send} {
		good, slow, cursed := send(card("good")), send(card("slow")), send(card("cursed"))
		good.HandledOnce()
		slow.SucceedsAfter(2)
		cursed.DeadLetteredAfter(3)
	}
	if heard.Load() < 3 {
		t.Errorf("the config's own hook heard %d events", heard.Load())
	}
}
