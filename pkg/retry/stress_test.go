package retry_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// A lost wake-up shows as a record that never ends.
func TestNothingStallsInTheLeastMemory(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		scriptShape
		concurrency int32
		events      bool // which keep records in memory until they are committed
	}{
		"many partitions":        {scriptShape{records: 8000, partitions: 48, keys: 500, size: 8000, unusual: 4}, 32, false},
		"hot keys":               {scriptShape{records: 25_000, partitions: 2, keys: 2, size: 500, unusual: 60}, 8, false},
		"large records":          {scriptShape{records: 400, partitions: 6, keys: 20, size: 700_000, unusual: 2}, 4, false},
		"large records, events":  {scriptShape{records: 400, partitions: 6, keys: 20, size: 500_000, unusual: 2}, 32, true},
		"a storm":                {scriptShape{records: 10_000, partitions: 8, keys: 5000, size: 4000, unusual: 1}, 64, true},
		"one slot":               {scriptShape{records: 6000, partitions: 12, keys: 10, size: 10_000, unusual: 10}, 1, false},
		"partitions in sequence": {scriptShape{records: 6000, partitions: 24, keys: 10, size: 10_000, unusual: 5, order: retry.ByPartition}, 5, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, r := newScript(t, 1, c.scriptShape), newRig(t, c.partitions, 250*time.Millisecond)
			s.limit = c.concurrency
			r.cfg.MemoryBytes, r.cfg.Order, r.cfg.Concurrency, r.cfg.Route.Jitter = 1<<20, c.order, int(c.concurrency), 0.5
			if c.events {
				r.cfg.OnEvent = func(retry.Event) {}
			}
			half := len(s.msgs) / 2
			r.send(s.msgs[:half]...)
			p := r.startBare(s.handle)
			for from, step := half, half/10; from < len(s.msgs); from += step {
				r.send(s.msgs[from : from+step]...)
			}
			s.audit(r, p)
		})
	}
}

// Partitions that stand still lose their buffers, and must fetch them again at the right place.
func TestLongCallsInTheLeastMemoryKeepOrder(t *testing.T) {
	t.Parallel()
	for _, order := range []retry.Order{retry.ByKey, retry.ByPartition} {
		t.Run(order.String(), func(t *testing.T) {
			t.Parallel()
			const partitions = 12
			s := newScript(t, 3, scriptShape{records: 6000, partitions: partitions, keys: 1, size: 10_000, unusual: 20, order: order})
			r := newRig(t, partitions)
			s.limit, r.cfg.MemoryBytes, r.cfg.Order = 32, 1<<20, order
			r.send(s.msgs...)
			s.audit(r, r.startBare(func(ctx context.Context, m *retry.Message) error {
				if at := m.Position(); m.Attempt() == 1 && at.Offset%300 == int64(10*at.Partition) {
					time.Sleep(350 * time.Millisecond)
				}
				return s.handle(ctx, m)
			}))
		})
	}
}

func TestManyUnfinishedRecordsFarApartDoNotStallAPartition(t *testing.T) {
	t.Parallel()
	const n = 50_000 // more offsets, with more gaps, than a commit can describe
	r := newRig(t, 1)
	msgs := numbered(n, 1)
	for i := 0; i < n; i += 20 {
		msgs[i].Key = []byte("slow")
	}
	r.send(msgs...)
	released, release := latch(t)
	p := r.startBare(func(_ context.Context, m *retry.Message) error {
		if string(m.Key) == "slow" {
			<-released
		}
		return nil
	})
	p.awaitCount(retry.Succeeded, 10_000)
	release()
	r.awaitCommit(r.cfg.Route.Main(), 0, n)
	equal(t, "calls", p.count(retry.Succeeded), n)
}

func TestRollingRestartsRepeatNothingAndKeepOrder(t *testing.T) {
	t.Parallel()
	const rounds, each = 3, 2000
	s := newScript(t, 7, scriptShape{records: rounds * each, partitions: 6, keys: 40, unusual: 4})
	r := newRig(t, 6)
	s.limit, r.cfg.Concurrency, r.cfg.RateLimit = 8, 4, 1000
	processes := []*process{r.startBare(s.handle).ready()}
	for round := range rounds {
		r.send(s.msgs[round*each:][:each]...)
		if round == rounds-1 {
			break
		}
		next := r.startBare(s.handle)
		next.await("a share of the partitions", func() bool { return next.owned() > 0 })
		processes[round].stop()
		processes = append(processes, next)
	}
	s.audit(r, processes...)
}

func TestPassingBrokerFaultsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	faults := []kfake.Fault{
		{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas},
		{Keys: []kmsg.Key{kmsg.Produce, kmsg.Fetch}, Err: kerr.NotLeaderForPartition},
		{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.KafkaStorageError},
		{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.CoordinatorLoadInProgress},
		{Keys: []kmsg.Key{kmsg.OffsetCommit, kmsg.Heartbeat}, Err: kerr.NotCoordinator},
	}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newScript(t, seed, scriptShape{records: 4000, partitions: 6, keys: 100, size: 2000, unusual: 3})
			r, fake := newFakeRig(t, 3, 6)
			s.limit, r.cfg.MemoryBytes = 32, 1<<20
			p, random := r.startBare(s.handle).ready(), rand.New(rand.NewPCG(seed, 1))
			for from := 0; from < len(s.msgs); from += 200 {
				r.send(s.msgs[from : from+200]...)
				fault := faults[random.IntN(len(faults))]
				fault.Count = 1 + random.IntN(3)
				fake.Fault(fault)
				if random.IntN(3) == 0 {
					fake.ShufflePartitionLeaders()
				}
			}
			s.audit(r, p)
		})
	}
}
