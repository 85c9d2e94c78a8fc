package retry_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// fillBatch bounds the batches that fill writes.
const fillBatch = 64 << 10

// fill writes n records with values of this size, spread over the partitions. They have the keys in turn, or else each its own.
func (r *rig) fill(topic string, partitions, n, size int, keys ...string) {
	r.t.Helper()
	client := r.dial(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(int32(max(fillBatch, size+1000))))
	records, value := make([]*kgo.Record, n), noise(size)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: int32(i % partitions), Key: fmt.Append(nil, i), Value: value}
		if len(keys) > 0 {
			records[i].Key = []byte(keys[i%len(keys)])
		}
	}
	must(r.t, client.ProduceSync(r.t.Context(), records...).FirstErr())
	client.Close()
}

// watchMemory samples the memory that p counts, until the function that it returns is asked for the highest.
func (p *process) watchMemory() (peak func() int) {
	ctx, cancel := context.WithCancel(p.t.Context())
	var highest int
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
			highest = max(highest, p.Stats().MemoryBytes)
		}
	})
	return func() int {
		cancel()
		sampling.Wait()
		return highest
	}
}

func atMost(t *testing.T, what string, got, limit int) {
	t.Helper()
	if got > limit {
		t.Errorf("%s: got %d, want at most %d", what, got, limit)
	}
}

func TestMemoryDoesNotGrowWithBacklogOrPartitions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ partitions, records, size int }{
		"one partition":   {1, 10_000, 1000},
		"many partitions": {64, 10_000, 1000},
		"tiny records":    {4, 30_000, 1},
		"large records":   {16, 32, 600_000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.partitions)
			r.cfg.MemoryBytes = 2 << 20
			r.fill(r.topic, c.partitions, c.records, c.size)
			p := r.startBare(func(_ context.Context, m *retry.Message) error {
				if m.Position().Offset%500 == 0 { // lets the fetches run ahead
					time.Sleep(20 * time.Millisecond)
				}
				if m.Attempt() == 1 && m.Position().Offset%3 == 0 {
					return errBoom
				}
				return nil
			})
			peak := p.watchMemory()
			p.awaitCount(retry.Succeeded, c.records)
			atMost(t, "bytes held", peak(), r.cfg.MemoryBytes+max(fillBatch, c.size+1000))
			p.await("all memory to be given back", func() bool { return p.Stats().MemoryBytes == 0 })
		})
	}
}

func TestABatchLargerThanTheMemoryIsStillRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.cfg.MemoryBytes = 1 << 20
	for partition := range 2 {
		r.sendBatch(kgo.ZstdCompression(), partition, make([]byte, 3<<20), make([]byte, 1<<20))
		r.send(msgOn(partition, "", "small"))
	}
	r.startBare(failFirst()).awaitCount(retry.Succeeded, 6)
}

func TestWaitingRecordsUseAtMostHalfAndAreFetchedAgain(t *testing.T) {
	t.Parallel()
	const partitions, records, wait = 32, 8000, 3 * time.Second
	r := newRig(t, partitions, wait)
	r.cfg.MemoryBytes, r.cfg.Stages = 2<<20, retry.RetriesOnly
	r.provision()
	r.fill(r.tier(0), partitions, records, 1000)
	p := r.startBare(succeed)
	peak := p.watchMemory()

	p.awaitCount(retry.Succeeded, records)
	atMost(t, "bytes held", peak(), r.cfg.MemoryBytes/2+fillBatch)
	equal(t, "calls", p.count(retry.Succeeded), records)
}

func TestWaitingRecordsLeaveRoomForThoseThatAreDue(t *testing.T) {
	t.Parallel()
	for name, age := range map[string]time.Duration{"for their tier's delay": 0, "for their jitter": never} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const partitions = 32
			r := newRig(t, partitions, soon, never)
			r.cfg.MemoryBytes, r.cfg.Route.Jitter = 1<<20, 1
			r.provision()
			waiting, value, due := numbered(30*partitions, partitions), noise(1000), time.Now().Add(never/2)
			for i := range waiting {
				waiting[i].Value, waiting[i].Time = value, time.Now().Add(-age)
				waiting[i] = dueAt(waiting[i], due)
			}
			r.Produce(r.tier(1), waiting...)
			p := r.start(failFirst()).ready()
			for round := 1; round <= 3; round++ {
				r.send(numbered(partitions, partitions)...)
				p.awaitEvents(retry.Succeeded, round*partitions)
			}
		})
	}
}

func TestPartitionsThatStandStillLeaveRoomForTheOthers(t *testing.T) {
	t.Parallel()
	for _, order := range []retry.Order{retry.ByKey, retry.ByPartition} {
		t.Run(order.String(), func(t *testing.T) {
			t.Parallel()
			const still, each = 24, 250
			r := newRig(t, still+1)
			r.cfg.MemoryBytes, r.cfg.Order = 8<<20, order
			r.fill(r.topic, still, still*each, 1000, "one key")
			released, release := latch(t)
			p := r.startBare(func(_ context.Context, m *retry.Message) error {
				if m.Position().Partition < still {
					<-released
				}
				return nil
			})
			p.awaitRunning(still)
			r.send(msgOn(still, "k", "v"))
			p.awaitCount(retry.Succeeded, 1)

			release()
			for partition := range still {
				r.awaitCommit(r.cfg.Route.Main(), partition, each)
			}
			equal(t, "calls", p.count(retry.Succeeded), still*each+1)
		})
	}
}

// productHeap returns the live bytes that the product has allocated, as far as the heap profile has sampled them.
func productHeap() (live int) {
	runtime.GC()
	runtime.GC() // empties the pools
	n, _ := runtime.MemProfile(nil, false)
	sites := make([]runtime.MemProfileRecord, n+1000)
	n, _ = runtime.MemProfile(sites, false)
	for _, site := range sites[:n] {
		if slices.ContainsFunc(site.Stack(), func(pc uintptr) bool { return isProduct(runtime.FuncForPC(pc).Name()) }) {
			live += int(site.InUseBytes())
		}
	}
	return live
}

// It is not parallel, since it measures the whole process.
func TestTheHeapFollowsTheSetting(t *testing.T) {
	const partitions, records = 16, 24_000
	r := newRig(t, partitions, never)
	r.cfg.MemoryBytes = 4 << 20
	r.provision()
	r.fill(r.topic, partitions, records, 1000)
	r.fill(r.tier(0), partitions, records, 1000)
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	before := productHeap()
	p := r.startBare(func(_ context.Context, m *retry.Message) error {
		if m.Position().Offset%100 == 0 { // each could pin a whole fetch
			<-t.Context().Done()
		}
		return nil
	})
	p.ready().awaitRunning(partitions)
	r.awaitCommit(r.cfg.Route.Tiers()[0], partitions-1, 0)
	atMost(t, "heap growth", productHeap()-before, r.cfg.MemoryBytes+fillBatch)
}

func TestABusyWorkerDoesNotPinItsLastFailure(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.cfg.Concurrency = 1
	var failed atomic.Pointer[weak.Pointer[byte]]
	nextIsFetched, release := latch(t)
	p := r.startBare(func(_ context.Context, m *retry.Message) error {
		if m.Position().Offset > 0 {
			<-t.Context().Done()
			return nil
		}
		failed.Store(new(weak.Make(&m.Value[0])))
		<-nextIsFetched
		return errBoom
	})
	r.fill(r.topic, 1, 1, fillBatch)
	p.awaitRunning(1)
	r.fill(r.topic, 1, 1, fillBatch)
	p.await("the next record to be fetched", func() bool { return p.Stats().MemoryBytes > 2*fillBatch })
	release()
	p.awaitCount(retry.Retried, 1)
	p.await("the failed record to be collected", func() bool {
		runtime.GC()
		return failed.Load().Value() == nil
	})
}

func TestWaitingDoesNotPollTheBroker(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 8, never)
	r.cfg.SessionTimeout = quickSession / 2
	r.send(numbered(800, 8)...)
	p := r.start(fail)
	p.ready().awaitEvents(retry.Retried, 800)
	beats := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Group: r.cfg.Route.Group, Observe: true, Count: -1})
	p.await("a heartbeat", func() bool { return beats.Hits() >= 2 })

	work := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch, kmsg.Produce, kmsg.OffsetCommit, kmsg.ListOffsets}, Observe: true, Count: -1})
	p.await("two more", func() bool { return beats.Hits() >= 4 })
	atMost(t, "requests, the main topic's long polls included", work.Hits(), 10)
	equal(t, "bytes held", p.Stats().MemoryBytes, 0)
}
