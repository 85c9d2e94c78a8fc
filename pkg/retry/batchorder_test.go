package retry_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// batchMix is a config, and the mishaps that its batches meet besides plain and permanent failures.
type batchMix struct {
	order                        retry.Order
	inPlace                      int
	slow, down, panics, timeouts bool
}

// batchModel is a batch handler that knows which records each batch may hold: for every key, or partition under
// ByPartition, the oldest unfinished ones in order, and only while no other batch has that key.
type batchModel struct {
	batchMix
	t     *testing.T
	topic string
	size  int

	mu      sync.Mutex
	random  *rand.Rand
	records []modelRecord
	lines   []modelLine
}

type modelRecord struct {
	line, tries, endings int
	wasDown              bool
}

type modelLine struct {
	unfinished []int // records, in offset order
	calling    int   // how many of them are in a batch
}

func TestBatchesKeepKeyOrder(t *testing.T) {
	t.Parallel()
	seed := uint64(0)
	for _, order := range []retry.Order{retry.ByKey, retry.ByPartition} {
		for _, mix := range []batchMix{
			{}, {slow: true}, {inPlace: 2}, {inPlace: 2, slow: true, panics: true},
			{down: true}, {inPlace: 1, slow: true, down: true}, {panics: true, timeouts: true},
		} {
			seed++
			mix.order = order
			t.Run(fmt.Sprintf("seed %d %v %+v", seed, order, mix), checkBatchOrder(seed, mix))
		}
	}
}

func checkBatchOrder(seed uint64, mix batchMix) func(*testing.T) {
	const partitions, keys, n = 2, 40, 2000
	return func(t *testing.T) {
		t.Parallel()
		r := newRig(t, partitions, time.Millisecond)
		random := rand.New(rand.NewPCG(seed, 0))
		model := &batchModel{batchMix: mix, t: t, topic: r.topic, size: 2 + random.IntN(30), random: random, lines: make([]modelLine, keys)}
		r.cfg.Order, r.cfg.Route.InPlace = mix.order, topology.Fixed(time.Millisecond, mix.inPlace)
		r.cfg.Batch = retry.Batch{Size: model.size, Wait: time.Duration(random.IntN(2)) * time.Millisecond}
		if mix.timeouts {
			r.cfg.Timeout = 5 * time.Millisecond
		}
		msgs := make([]kafka.Message, n)
		for i := range msgs {
			key := random.IntN(1 + random.IntN(keys)) // some keys are hot
			msgs[i] = kafka.Message{Partition: key % partitions, Key: int32Bytes(key), Value: int32Bytes(i)}
			if mix.order == retry.ByPartition {
				key %= partitions
			}
			model.records = append(model.records, modelRecord{line: key})
			model.lines[key].unfinished = append(model.lines[key].unfinished, i)
		}
		r.send(msgs[:n/2]...)
		p := r.launch(func(cfg retry.Config, _ *process) (*retry.Consumer, error) { return retry.NewBatch(cfg, model.handle) })
		for some := range slices.Chunk(msgs[n/2:], n/10) {
			r.send(some...)
		}

		p.await("every record to end", func() bool { return t.Failed() || p.count(retry.Succeeded)+p.count(retry.DeadLettered) >= n })
		p.stop()
		for i, record := range model.records {
			if record.endings != 1 {
				t.Fatalf("record %d succeeded or died %d times", i, record.endings)
			}
		}
	}
}

func modelIndex(m *retry.Message) int { return int(binary.BigEndian.Uint32(m.Value)) }

func (b *batchModel) handle(ctx context.Context, batch []*retry.Message) error {
	if batch[0].Position().Topic != b.topic {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, m := range batch {
			b.records[modelIndex(m)].endings++
		}
		return nil
	}
	switch luck := b.enter(batch); {
	case b.panics && luck < 2:
		_ = b.leave(batch, errBoom)
		panic(errBoom)
	case b.timeouts && luck < 4:
		<-ctx.Done()
		_ = b.leave(batch, ctx.Err())
		return ctx.Err()
	case b.slow && luck < 30, luck == 99: // now and then even a quick handler stalls
		time.Sleep(2 * time.Millisecond)
	}
	return b.leave(batch, nil)
}

// enter checks a batch of the main topic, and returns a number below 100.
func (b *batchModel) enter(batch []*retry.Message) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	atMost(b.t, "batch size", len(batch), b.size)
	for _, m := range batch {
		if i := modelIndex(m); b.lines[b.records[i].line].calling > 0 && !b.t.Failed() {
			b.t.Errorf("record %d is called while another batch has its key", i)
		}
	}
	for _, m := range batch {
		i := modelIndex(m)
		line := &b.lines[b.records[i].line]
		if place := slices.Index(line.unfinished, i); place != line.calling && !b.t.Failed() {
			b.t.Errorf("record %d is number %d of its key in the batch, but number %d in line", i, line.calling, place)
		}
		if line.calling++; b.order == retry.ByKey && b.inPlace > 0 {
			atMost(b.t, "records of one key in a batch, with blocking retries", line.calling, 1)
		}
	}
	return b.random.IntN(100)
}

// leave draws each record's result, unless the whole batch has failed, and works out which records keep their place.
func (b *batchModel) leave(batch []*retry.Message, whole error) retry.BatchError {
	b.mu.Lock()
	defer b.mu.Unlock()
	results := retry.BatchError{}
	for _, m := range batch {
		i := modelIndex(m)
		record, stays := &b.records[i], false
		switch luck := b.random.IntN(100); {
		case whole != nil || luck < 3:
			record.tries++
			results[m], stays = errBoom, record.tries <= b.inPlace
		case luck == 3 && b.down && !record.wasDown:
			results[m], stays, record.wasDown = retry.Down(errBoom), true, true
		case luck == 4:
			results[m] = retry.Permanent(errBoom)
			record.endings++
		default:
			record.endings++
		}
		line := &b.lines[record.line]
		line.calling--
		if place := slices.Index(line.unfinished, i); !stays && place >= 0 {
			line.unfinished = slices.Delete(line.unfinished, place, place+1)
		}
	}
	return results
}

func TestABatchThatFindsTheDependencyDownSpendsNoAttempts(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.Attempts, r.cfg.Batch.Size = 1, 5
	r.send(numbered(20, 1)...)
	var up atomic.Bool
	p, _ := r.startBatches(func(context.Context, []*retry.Message) error {
		if up.Load() {
			return nil
		}
		return retry.Down(errBoom)
	})

	p.awaitProblem(retry.ProblemDependency)
	up.Store(true)
	p.await("every record to end", func() bool { return p.count(retry.Succeeded)+p.count(retry.DeadLettered) >= 20 })
	equal(t, "dead letters", p.count(retry.DeadLettered), 0)
}
