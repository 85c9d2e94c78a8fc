package retry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

// startBatches is start for a batch handler. It reports each batch as its call begins.
func (r *rig) startBatches(h retry.BatchHandler) (*process, <-chan []*retry.Message) {
	r.t.Helper()
	batches := make(chan []*retry.Message, 10_000)
	return r.launch(func(cfg retry.Config, _ *process) (*retry.Consumer, error) {
		return retry.NewBatch(cfg, func(ctx context.Context, batch []*retry.Message) error {
			batches <- slices.Clone(batch)
			return h(ctx, batch)
		})
	}), batches
}

// eachOf passes a batch's messages to h, and returns all the results, the nil ones too.
func eachOf(h retry.Handler) retry.BatchHandler {
	return func(ctx context.Context, batch []*retry.Message) error {
		results := retry.BatchError{}
		for _, m := range batch {
			results[m] = h(ctx, m)
		}
		return results
	}
}

// nextBatch returns the values of the next batch, separated by spaces.
func nextBatch(t *testing.T, batches <-chan []*retry.Message) string {
	t.Helper()
	var texts []string
	for _, m := range receive(t, "a batch", batches) {
		texts = append(texts, string(m.Value))
	}
	return strings.Join(texts, " ")
}

func TestAFullBatchDoesNotWaitAndAShortOneDelaysNoShutdown(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]int{0: 100, 1: 1, 7: 7} {
		t.Run(fmt.Sprint("size ", size), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 3)
			r.cfg.Drain, r.cfg.Batch = never, retry.Batch{Size: size, Wait: never}
			r.send(numbered(5*want+want/2, 3)...)
			p, batches := r.startBatches(eachOf(succeed))
			p.awaitCount(retry.Succeeded, 5*want)
			p.stop()
			equal(t, "batches", len(batches), 5)
			for len(batches) > 0 {
				equal(t, "size", len(<-batches), want)
			}

			r.cfg.Batch.Wait = 0
			r.send(msg("", "last"))
			successor, _ := r.startBatches(eachOf(succeed))
			successor.awaitEvents(retry.Succeeded, want/2+1)
			successor.stop()
			equal(t, "left for the successor", successor.count(retry.Succeeded), want/2+1)
		})
	}
}

func TestABatchFillsFromSeveralFetches(t *testing.T) {
	t.Parallel()
	for _, order := range []retry.Order{retry.ByKey, retry.ByPartition} {
		t.Run(order.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1)
			r.cfg.Order, r.cfg.Batch = order, retry.Batch{Size: 3, Wait: never}
			p, batches := r.startBatches(eachOf(succeed))
			p.ready()
			for _, value := range []string{"a", "b", "c"} {
				r.send(msg("one key", value))
			}
			equal(t, "batch", nextBatch(t, batches), "a b c")
		})
	}
}

func TestAShortBatchLeavesAfterItsWait(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Batch.Wait = 6 * soon
	p, batches := r.startBatches(eachOf(succeed))
	p.ready()
	sent := time.Now()
	r.send(msg("k", "alone"))

	equal(t, "batch", nextBatch(t, batches), "alone")
	notBefore(t, "the batch", time.Now(), sent.Add(r.cfg.Batch.Wait))
}

func TestABatchThatHasFilledTheMemoryDoesNotWait(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.MemoryBytes, r.cfg.Batch = 1<<20, retry.Batch{Size: 1000, Wait: never}
	r.fill(r.topic, 1, 400, 10_000)
	p, _ := r.startBatches(eachOf(succeed))
	p.awaitEvents(retry.Succeeded, 300) // the last megabyte may wait for more
}

func TestABatchDoesNotWaitWhileItHoldsBackItsKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.InPlace, r.cfg.Batch.Wait = []time.Duration{soon}, never
	r.send(msg("k", "a"), msg("k", "b"), msg("k", "c"))
	_, batches := r.startBatches(eachOf(succeed))

	equal(t, "first batch", nextBatch(t, batches), "a")
	equal(t, "second batch", nextBatch(t, batches), "b")
}

func TestEachMessageOfABatchHasItsOwnResult(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.cfg.Batch = retry.Batch{Size: 6, Wait: never}
	r.send(msg("a", "first"), msg("a", "plain"), msg("b", "permanent"), msg("c", "after"), msg("d", "postponed"), msg("a", "last"))
	p, batches := r.startBatches(eachOf(returning(map[string]error{
		"plain": errBoom, "permanent": retry.Permanent(io.EOF),
		"after": retry.After(2*never, errBoom), "postponed": retry.Postpone(never, errBoom),
	})))

	r.awaitCommit(r.cfg.Route.Main(), 0, 6)
	p.stop()
	equal(t, "batch", nextBatch(t, batches), "first plain permanent after postponed last")
	equal(t, "further batches", len(batches), 0)
	equalLists(t, "in the retry topic", r.valuesIn(r.tier(0)), "after", "plain", "postponed")
	equalLists(t, "dead letters", r.valuesIn(r.dlt()), "permanent")
	equal(t, "its error", string(header(r.Await(r.dlt(), 1)[0], errorHeader)), "EOF")
	equalLists(t, "successes, retries and postponements",
		[]int{p.count(retry.Succeeded), p.count(retry.Retried), p.count(retry.Postponed)}, 2, 2, 1)
}

func TestOnlyTheFailedMessagesOfABatchComeBack(t *testing.T) {
	t.Parallel()
	running := retrytest.NewBroker(t).RunBatch(retry.Config{Logger: quiet(), Batch: retry.Batch{Size: 2, Wait: soon}}, eachOf(failFirst("bad")))
	good, bad := running.Send(msg("k", "good")), running.Send(msg("k", "bad"))
	bad.SucceedsAfter(2)
	good.HandledOnce()
}

func TestWhatABatchReturnsDecidesForAll(t *testing.T) {
	t.Parallel()
	type messages = []*retry.Message
	for name, c := range map[string]struct {
		handler retry.BatchHandler
		failure string // in the error of every message; none if they succeed
	}{
		"nil":              {func(context.Context, messages) error { return nil }, ""},
		"nil BatchError":   {func(context.Context, messages) error { return retry.BatchError(nil) }, ""},
		"empty BatchError": {func(context.Context, messages) error { return retry.BatchError{} }, ""},
		"error":            {func(context.Context, messages) error { return errBoom }, "boom"},
		"panic":            {func(context.Context, messages) error { panic("oops") }, "panic: oops"},
		"timeout": {func(ctx context.Context, _ messages) error {
			<-ctx.Done()
			return ctx.Err()
		}, "timed out"},
		"wrapped BatchError": {func(_ context.Context, batch messages) error {
			return errors.Join(retry.BatchError{batch[0]: errBoom}, errors.New("commit failed"))
		}, "boom\ncommit failed"},
		"a stranger in the BatchError": {func(_ context.Context, batch messages) error {
			return retry.BatchError{new(*batch[0]): errBoom}
		}, "not in the batch"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, never)
			r.cfg.Timeout, r.cfg.Batch = soon, retry.Batch{Size: 3, Wait: never}
			r.send(numbered(3, 1)...)
			p, _ := r.startBatches(c.handler)
			if c.failure == "" {
				p.awaitEvents(retry.Succeeded, 3)
				return
			}
			for _, m := range r.Await(r.tier(0), 3) {
				contains(t, string(header(m, errorHeader)), c.failure)
			}
		})
	}
}

func TestAHandlerMayReorderItsBatch(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.cfg.Batch = retry.Batch{Size: 3, Wait: never}
	r.send(numbered(3, 1)...)
	r.startBatches(func(_ context.Context, batch []*retry.Message) error {
		slices.Reverse(batch)
		batch[0].Value = nil
		return retry.BatchError{batch[0]: errBoom}
	})

	r.awaitCommit(r.cfg.Route.Main(), 0, 3)
	equalLists(t, "retried", r.valuesIn(r.tier(0)), "2")
}

func TestConcurrencyCountsBatches(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Concurrency, r.cfg.Batch = 3, retry.Batch{Size: 10}
	r.send(numbered(100, 1)...)
	var running gauge
	opened, open := latch(t)
	p, _ := r.startBatches(func(context.Context, []*retry.Message) error {
		during(&running, opened)
		return nil
	})

	p.await("three batches at once", func() bool { return running.highest() >= 3 })
	open()
	p.awaitCount(retry.Succeeded, 100)
	equal(t, "most batches at once", running.highest(), 3)
}

func TestShutdownLetsARunningBatchFinish(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.cfg.Concurrency, r.cfg.Drain, r.cfg.Batch = 1, never, retry.Batch{Size: 3, Wait: never}
	r.send(numbered(6, 1)...)
	opened, open := latch(t)
	p, batches := r.startBatches(func(ctx context.Context, batch []*retry.Message) error {
		<-opened
		return retry.BatchError{batch[0]: ctx.Err(), batch[1]: errBoom}
	})
	equal(t, "batch", nextBatch(t, batches), "0 1 2")

	p.beginStop()
	open()
	p.stop()
	equal(t, "further batches", len(batches), 0)
	equal(t, "committed", r.committed(r.cfg.Route.Main(), 0), 3)
	equalLists(t, "retried", r.valuesIn(r.tier(0)), "1")
}

func TestABatchCancelledByTheDrainKeepsItsSuccessesAndSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.cfg.Drain, r.cfg.Batch = soon, retry.Batch{Size: 3, Wait: never}
	r.send(numbered(3, 1)...)
	p, batches := r.startBatches(func(ctx context.Context, batch []*retry.Message) error {
		<-ctx.Done()
		return retry.BatchError{batch[0]: ctx.Err(), batch[2]: ctx.Err()}
	})
	nextBatch(t, batches)
	p.stop()
	equalLists(t, "retried", r.valuesIn(r.tier(0)))

	r.cfg.Batch.Size = 2
	_, batches = r.startBatches(eachOf(succeed))
	equal(t, "the successor's batch", nextBatch(t, batches), "0 2")
}
