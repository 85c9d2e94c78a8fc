package retry_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

var crashSeeds = flag.Uint64("crash-seeds", 2, "how many scripts TestStrictOrderSurvivesACrashAtEveryWrite runs")

const (
	modelKeys     = 3
	modelRecords  = 12
	modelAttempts = 3
)

// Each script is run once for every write that it makes, with a crash at that write, until a run ends before its crash.
func TestStrictOrderSurvivesACrashAtEveryWrite(t *testing.T) {
	t.Parallel()
	for seed := range *crashSeeds {
		for _, stored := range []bool{true, false} {
			t.Run(fmt.Sprintf("seed %d, last write stored %v", seed, stored), func(t *testing.T) {
				t.Parallel()
				write := 1
				for crashed := true; crashed && !t.Failed(); write++ {
					t.Run(fmt.Sprint("write ", write), func(t *testing.T) { crashed = newModel(t, seed).run(write, stored) })
				}
				if write < 6 {
					t.Errorf("the script made only %d writes", write)
				}
			})
		}
	}
}

// model is a script of records and failures, and the log of the calls that living processes made for it.
type model struct {
	*rig
	fake     *kfake.Cluster
	random   *rand.Rand
	records  []kafka.Message
	failures []int // by record: how many attempts fail, or -1 for a permanent error

	mu         sync.Mutex
	writesLeft int  // the process is dead at 0
	storesLast bool // the write at which it dies
	crashes    int
	log        []modelCall
}

type modelCall struct {
	record, attempt, crashes int
	deadLetters              int64 // stored when it began
}

func newModel(t *testing.T, seed uint64) *model {
	r, fake := newFakeRig(t, 1, 1, time.Millisecond, 5*time.Millisecond)
	r.cfg.Order, r.cfg.Drain = retry.Strict, time.Millisecond
	m := &model{rig: r, fake: fake, random: rand.New(rand.NewPCG(seed, 8))}
	for i := range modelRecords {
		record := msg(fmt.Sprint("key-", m.random.IntN(modelKeys)), strconv.Itoa(i))
		record.Time = time.Now().Add(-time.Duration(m.random.IntN(100)) * time.Second) // producers' clocks differ
		m.records = append(m.records, record)
		m.failures = append(m.failures, []int{0, 0, 0, 1, 1, 2, modelAttempts, -1}[m.random.IntN(8)])
	}
	fake.Control(m.intercept)
	return m
}

// intercept counts the process's writes. Those of a dead one are answered but not stored, so that it stops at once.
func (m *model) intercept(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
	m.fake.KeepControl()
	pretence := m.pretend(request)
	m.mu.Lock()
	defer m.mu.Unlock()
	if pretence == nil {
		return nil, nil, false
	}
	if m.writesLeft != 0 {
		if m.writesLeft--; m.writesLeft != 0 || m.storesLast {
			return nil, nil, false
		}
	}
	return pretence, nil, true
}

// pretend returns the answer that says a write has succeeded, or nil if the request is not a write of the process.
func (m *model) pretend(request kmsg.Request) kmsg.Response {
	switch request := request.(type) {
	case *kmsg.ProduceRequest:
		if request.Topics[0].Topic == m.topic || request.Topics[0].Topic == "" { // the test's client sends topic IDs
			return nil
		}
		response := &kmsg.ProduceResponse{Version: request.Version}
		for _, topic := range request.Topics {
			response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{
				Topic: topic.Topic, Partitions: []kmsg.ProduceResponseTopicPartition{{BaseOffset: 1 << 40}},
			})
		}
		return response
	case *kmsg.OffsetCommitRequest:
		if request.Group != m.cfg.Route.Group {
			return nil
		}
		return &kmsg.OffsetCommitResponse{Version: request.Version, Topics: []kmsg.OffsetCommitResponseTopic{
			{Topic: m.topic, Partitions: []kmsg.OffsetCommitResponseTopicPartition{{}}},
		}}
	}
	return nil
}

func (m *model) handle(ctx context.Context, message *retry.Message) error {
	i, attempt := int(message.Origin().Offset), message.Attempt()
	deadLetters := m.fake.PartitionInfo(m.dlt(), 0).HighWatermark
	m.mu.Lock()
	dead := m.writesLeft == 0
	if !dead {
		m.log = append(m.log, modelCall{i, attempt, m.crashes, deadLetters})
	}
	m.mu.Unlock()
	switch {
	case dead:
		<-ctx.Done()
		return ctx.Err()
	case m.failures[i] < 0:
		return retry.Permanent(errBoom)
	case attempt <= m.failures[i]:
		return errBoom
	}
	return nil
}

// run crashes at a write, then again soon after the restart, and then finishes the script.
func (m *model) run(write int, stored bool) (crashed bool) {
	const early = modelRecords * 3 / 4
	m.send(m.records[:early]...)
	crashed = m.live(write, stored, early)
	m.send(m.records[early:]...)
	chance := rand.New(rand.NewPCG(m.random.Uint64(), uint64(write)))
	for _, writes := range []int{1 + chance.IntN(6), -1} {
		if chance.IntN(2) == 0 {
			m.fake.Compact()
		}
		m.live(writes, chance.IntN(2) == 0, modelRecords)
	}
	m.check()
	return crashed
}

// live runs a process until it has made that many writes, or has nothing left to do.
func (m *model) live(writes int, storesLast bool, records int64) (crashed bool) {
	m.mu.Lock()
	m.writesLeft, m.storesLast = writes, storesLast
	m.mu.Unlock()
	dead := func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.writesLeft == 0
	}
	p := m.start(m.handle)
	p.await("a crash or the end", func() bool {
		return dead() || m.committed(m.cfg.Route.Main(), 0) == records && m.holdsNothing() && p.Stats().MemoryBytes == 0
	})
	p.stop()
	if crashed = dead(); crashed {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.crashes++
	}
	return crashed
}

func (m *model) holdsNothing() bool {
	live := map[string]bool{}
	for _, entry := range m.Await(m.holdTopic(), 0) {
		if live[string(entry.Key)] = true; entry.Value == nil {
			delete(live, string(entry.Key))
		}
	}
	return len(live) == 0
}

func (m *model) dies(record int) bool {
	return m.failures[record] < 0 || m.failures[record] >= modelAttempts
}

func (m *model) settles(c modelCall) bool {
	return c.attempt > m.failures[c.record] || c.attempt == modelAttempts
}

// check follows each key's calls. They go on to the next record only from one that is settled, and never skip one. They
// go back only after a crash, so what is repeated is a suffix. They end with the last record settled.
func (m *model) check() {
	deadLetters := m.Await(m.dlt(), 0)
	storedAt := func(record int) int64 {
		return int64(slices.IndexFunc(deadLetters, func(d kafka.Message) bool { return string(d.Value) == strconv.Itoa(record) }))
	}
	for i := range m.records {
		equal(m.t, fmt.Sprint("record ", i, " is a dead letter"), storedAt(i) >= 0, m.dies(i))
	}
	for key := range modelKeys {
		var order []int
		for i, record := range m.records {
			if string(record.Key) == fmt.Sprint("key-", key) {
				order = append(order, i)
			}
		}
		calls := slices.DeleteFunc(slices.Clone(m.log), func(c modelCall) bool { return !slices.Contains(order, c.record) })
		require := func(holds bool, what string, at int) {
			if !holds {
				m.t.Fatalf("%s at call %d of %+v; the key has the records %v, and the failures are %v", what, at, calls, order, m.failures)
			}
		}
		turn, last := -1, modelCall{}
		for at, c := range calls {
			next := slices.Index(order, c.record)
			first := !slices.ContainsFunc(calls[:at], func(earlier modelCall) bool { return earlier.record == c.record })
			comesBack := slices.ContainsFunc(calls[at:], func(later modelCall) bool { return later.record <= last.record })
			switch {
			case c.crashes > last.crashes && !first && comesBack: // the crash cut one repeated suffix short, and another begins
			case next > turn+1:
				require(false, "a record is skipped", at)
			case next <= turn && (next < turn || m.settles(last) || c.attempt != last.attempt+1):
				require(c.crashes > 0, "a call is repeated with no crash", at)
			case next > turn && turn >= 0:
				require(m.settles(last), "a record passes one that is not settled", at)
				require(storedAt(last.record) < c.deadLetters, "a record passes one that is not yet a dead letter", at)
			}
			require(!first || c.attempt == 1, "waiting has spent an attempt", at)
			turn, last = next, c
		}
		require(turn == len(order)-1 && (turn < 0 || m.settles(last)), "a record is lost", len(calls))
	}
}
