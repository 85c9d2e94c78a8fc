package retry_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestOrderHoldsUnderAMixOfInstantSlowAndFailingCalls(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			shape := scriptShape{
				records: 6000, partitions: 1 + int(seed%4), keys: []int{2, 30, 3000}[seed%3], unusual: []int{15, 300}[seed/6],
				order: []retry.Order{retry.ByKey, retry.ByKey, retry.ByKey, retry.ByKey, retry.ByPartition}[seed%5],
			}
			s, r := newScript(t, seed, shape), newRig(t, shape.partitions, 5*time.Millisecond)
			s.limit = []int32{32, 1, 32, 3}[seed/2%4]
			r.cfg.Order, r.cfg.Concurrency = shape.order, int(s.limit)
			r.send(s.msgs[:3000]...)
			p := r.startBare(s.handle)
			for from := 3000; from < len(s.msgs); from += 250 {
				r.send(s.msgs[from : from+250]...)
			}
			s.audit(r, p)
		})
	}
}

func TestASlowCallHoldsOnlyItsKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	msgs := numbered(5000, 1) // enough quick calls for the slow one to fall inside a streak
	msgs[3000].Key, msgs[3001].Key, msgs[4500].Key = []byte("slow"), []byte("slow"), []byte("slow")
	r.send(append(msgs, msgOn(1, "slow", "the same key in another partition"))...)
	released, release := latch(t)
	var mu sync.Mutex
	var slow []string
	p := r.startBare(func(_ context.Context, m *retry.Message) error {
		if string(m.Key) == "slow" && m.Position().Partition == 0 {
			mu.Lock()
			slow = append(slow, string(m.Value))
			mu.Unlock()
			<-released
		}
		return nil
	})

	p.awaitCount(retry.Succeeded, 4998)
	equal(t, "calls running", p.Stats().Running, 1)
	release()
	p.awaitCount(retry.Succeeded, 5001)
	equalLists(t, "calls of the key", slow, "3000", "3001", "4500")
}

func TestKeylessRecordsDoNotWaitForEachOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(msg("", "a"), msg("", "b"), msg("", "c"))
	r.start(func(context.Context, *retry.Message) error {
		<-t.Context().Done()
		return nil
	}).awaitCalls(3)
}

func TestByPartitionHoldsTheWholePartitionAndNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.cfg.Order = retry.ByPartition
	r.send(msg("a", "slow"), msg("b", "another key"), msg("", "no key"))
	released, release := latch(t)
	p := r.start(func(_ context.Context, m *retry.Message) error {
		if string(m.Value) == "slow" {
			<-released
		}
		return nil
	})

	p.awaitCalls(1)
	r.send(msgOn(1, "a", "elsewhere"))
	p.awaitEvents(retry.Succeeded, 1)
	release()
	equalLists(t, "calls", values(p.awaitCalls(4)), "slow", "elsewhere", "another key", "no key")
}

func TestARetryMayRunBesideALaterRecordOfItsKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(msg("k", "fails"), msg("k", "later"))
	p := r.start(func(ctx context.Context, m *retry.Message) error {
		if string(m.Value) == "later" {
			<-t.Context().Done()
		}
		return failFirst("fails")(ctx, m)
	})
	equal(t, "finished first", string(p.awaitEvents(retry.Succeeded, 1)[0].Message.Value), "fails")
	equalLists(t, "calls", values(p.calls()), "fails", "later", "fails")
}
