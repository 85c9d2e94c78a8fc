package retry_test

import (
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

var heldRecords = flag.Int("held", 0, "how many records TestHeldRecordsStayWithinTheMemory holds, under the default MemoryBytes")

// fillKeys writes n records, whose keys are the numbers below keys in turn. A value begins with its turn within its key.
func (r *rig) fillKeys(partitions, keys, n, size int) {
	r.t.Helper()
	client := r.dial(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(fillBatch))
	var result kgo.FirstErrPromise
	for i := range n {
		value := make([]byte, size)
		binary.BigEndian.PutUint32(value, uint32(i/keys))
		record := &kgo.Record{Topic: r.topic, Partition: int32(i % keys % partitions), Key: fmt.Append(nil, i%keys), Value: value}
		client.Produce(r.t.Context(), record, result.Promise())
	}
	must(r.t, result.Err())
	client.Close()
}

func turnOf(m *retry.Message) uint32 { return binary.BigEndian.Uint32(m.Value) }

// keyTurns checks that the records of fillKeys succeed once each and in order.
type keyTurns struct {
	t      *testing.T
	next   []atomic.Uint32
	broken atomic.Bool
}

func newKeyTurns(t *testing.T, keys int) *keyTurns {
	return &keyTurns{t: t, next: make([]atomic.Uint32, keys)}
}

func (k *keyTurns) take(m *retry.Message) {
	key, _ := strconv.Atoi(string(m.Key)) // fillKeys wrote it
	if want := k.next[key].Add(1) - 1; turnOf(m) != want && !k.broken.Swap(true) {
		k.t.Errorf("key %d: record %d succeeded in the turn of record %d", key, turnOf(m), want)
	}
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// With -held and a real broker, which keeps its records out of this process, it also checks the heap.
func TestHeldRecordsStayWithinTheMemory(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string]int{"one hot key": 1, "many keys": max(100, *heldRecords/100)} {
		t.Run(name, func(t *testing.T) {
			records, memory := *heldRecords, 64<<20
			if records == 0 {
				t.Parallel()
				records, memory = 5000, 1<<20
			}
			r := newStrictRig(t, 4)
			r.cfg.MemoryBytes = memory
			r.fillKeys(4, keys, records, 300)
			turns := newKeyTurns(t, keys)
			var released atomic.Bool
			h := func(_ context.Context, m *retry.Message) error {
				if !released.Load() {
					return retry.Postpone(time.Duration(1+*heldRecords/100_000)*time.Second, errBoom)
				}
				turns.take(m)
				return nil
			}
			base := 0
			if *heldRecords > 0 {
				base = liveHeap()
			}
			phase := func(p *process, what string, progress func() int, goal int) {
				began, peak, heap := time.Now(), p.watchMemory(), 0
				for step := 1; step <= 10; step++ {
					p.await(what, func() bool { return progress() >= goal*step/10 })
					if *heldRecords > 0 {
						heap = max(heap, liveHeap()-base)
					}
				}
				counted := peak()
				t.Logf("%s %d records: %v, %d KiB counted, %d KiB of heap", what, goal, time.Since(began), counted>>10, heap>>10)
				atMost(t, "bytes counted while "+what, counted, memory+fillBatch)
				atMost(t, "heap while "+what, heap, memory)
			}

			p := r.startBare(h)
			phase(p, "holding", func() int { return p.Stats().HeldRecords }, records)
			p.stop()
			p = r.startBare(h)
			phase(p, "loading", func() int { return p.Stats().HeldRecords }, records)
			released.Store(true)
			phase(p, "draining", func() int { return p.count(retry.Succeeded) }, records)
			p.await("all memory to be given back", func() bool { return p.Stats().MemoryBytes == 0 })
		})
	}
}

func TestAFullIndexStopsTheMainTopicUntilKeysAreReleased(t *testing.T) {
	t.Parallel()
	const keys = 3000 // 2,675 fit
	r := newStrictRig(t, 1)
	r.cfg.MemoryBytes = 1 << 20
	r.fillKeys(1, keys, keys, 8)
	var released atomic.Bool
	p := r.startBare(func(context.Context, *retry.Message) error {
		if released.Load() {
			return nil
		}
		return retry.Postpone(2*time.Second, errBoom)
	})
	peak := p.watchMemory()
	contains(t, p.awaitProblem(retry.ProblemOrder).Fix, "raise MemoryBytes")
	atMost(t, "blocked keys", p.Stats().BlockedKeys, keys-200)
	released.Store(true)
	p.awaitCount(retry.Succeeded, keys)
	p.awaitHealth()
	atMost(t, "bytes held", peak(), r.cfg.MemoryBytes+fillBatch)
}

func TestHeldRecordsThatAreDueWaitForASlotOutsideMemory(t *testing.T) {
	t.Parallel()
	const keys = 400
	r := newStrictRig(t, 1, time.Millisecond)
	r.cfg.MemoryBytes = 1 << 20
	r.fillKeys(1, keys, keys, 10_000)
	opened, open := latch(t)
	r.cfg.Concurrency = 2 * keys
	p := r.startBare(func(_ context.Context, m *retry.Message) error {
		if m.Attempt() == 1 {
			return errBoom
		}
		<-opened
		return nil
	})
	peak := p.watchMemory()
	p.awaitHeld(keys, keys)
	open()
	p.awaitCount(retry.Succeeded, keys)
	atMost(t, "bytes held", peak(), r.cfg.MemoryBytes+fillBatch)
}
