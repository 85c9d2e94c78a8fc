package retry_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// What a record of a script makes the handler do. It is the first byte of its value.
const (
	actInstant byte = iota
	actYield
	actSlow
	actFailOnce
	actFailAlways
	actPermanent
	actPanic
	actExit
	actUseContext
	actCount
)

// script is a seeded workload, and the audit of a consumer's calls. Its handler takes no lock, so that most calls are
// quick enough to run in streaks.
type script struct {
	t     *testing.T
	msgs  []kafka.Message
	byID  [][]*scripted // by partition and offset
	limit int32         // calls at once
	calls atomic.Int32
}

type scripted struct {
	act     byte
	turns   *[2]turns // of its key: in the main topic and in the tier
	attempt [2]atomic.Int32
}

// turns follows the calls that must come one at a time, in offset order. A key of nil has none.
type turns struct {
	busy atomic.Bool
	last atomic.Int64
}

type scriptShape struct {
	records, partitions, keys int
	size                      int // of one value in twenty
	unusual                   int // one record in so many is not instant
	order                     retry.Order
}

func newScript(t *testing.T, seed uint64, shape scriptShape) *script {
	s, random := &script{t: t, byID: make([][]*scripted, shape.partitions)}, rand.New(rand.NewPCG(seed, 0))
	lines := map[string]*[2]turns{}
	for range shape.records {
		record, m := &scripted{}, kafka.Message{Partition: random.IntN(shape.partitions)}
		if random.IntN(shape.unusual) == 0 {
			record.act = byte(random.IntN(int(actCount)))
		}
		if random.IntN(10) > 0 {
			m.Key = fmt.Append(nil, random.IntN(1+random.IntN(shape.keys))) // the low ones are hot
		}
		if m.Value = []byte{record.act}; random.IntN(20) == 0 {
			m.Value = append(m.Value, make([]byte, shape.size)...)
		}
		line := fmt.Sprint(m.Partition)
		if shape.order == retry.ByKey {
			line += "/" + string(m.Key)
		}
		if m.Key != nil || shape.order == retry.ByPartition {
			if lines[line] == nil {
				lines[line] = new([2]turns)
			}
			record.turns = lines[line]
		}
		s.msgs, s.byID[m.Partition] = append(s.msgs, m), append(s.byID[m.Partition], record)
	}
	return s
}

func (s *script) handle(ctx context.Context, m *retry.Message) error {
	at, origin := m.Position(), m.Origin()
	record, attempt := s.byID[origin.Partition][origin.Offset], m.Attempt()
	if n := s.calls.Add(1); n > s.limit {
		s.t.Errorf("%d calls at once", n)
	}
	defer s.calls.Add(-1)
	if record.turns != nil {
		line := &record.turns[attempt-1]
		if line.busy.Swap(true) {
			s.t.Errorf("%v was called while its key was in a call", at)
		}
		defer line.busy.Store(false)
		if last := line.last.Swap(at.Offset); last > at.Offset {
			s.t.Errorf("%v was called after offset %d", at, last)
		}
	}
	record.attempt[attempt-1].Add(1)
	return perform(ctx, record.act, attempt)
}

func perform(ctx context.Context, act byte, attempt int) error {
	switch {
	case act == actYield:
		runtime.Gosched()
	case act == actSlow:
		time.Sleep(3 * time.Millisecond)
	case act == actUseContext:
		select {
		case <-ctx.Done():
			return ctx.Err()
		default:
		}
	case act == actPermanent:
		return retry.Permanent(errBoom)
	case act == actFailAlways, act == actFailOnce && attempt == 1:
		return errBoom
	case act == actPanic && attempt == 1:
		panic("scripted")
	case act == actExit && attempt == 1:
		runtime.Goexit()
	}
	return nil
}

// fate returns whether a record is retried, and whether it dies.
func (r *scripted) fate() (retried, dies bool) {
	return r.act == actFailOnce || r.act == actFailAlways || r.act == actPanic || r.act == actExit,
		r.act == actFailAlways || r.act == actPermanent
}

// audit waits for the end of every record, and checks that it had exactly the calls that its act asks for.
func (s *script) audit(r *rig, processes ...*process) {
	s.t.Helper()
	processes[0].await("every record to end", func() bool {
		ended := 0
		for _, p := range processes {
			ended += p.count(retry.Succeeded) + p.count(retry.DeadLettered)
		}
		return ended >= len(s.msgs)
	})
	for _, p := range processes {
		p.stop()
	}
	dead := 0
	for partition, records := range s.byID {
		for offset, record := range records {
			want := [2]int32{1, 0}
			retried, dies := record.fate()
			if retried {
				want[1] = 1
			}
			if dies {
				dead++
			}
			if got := [2]int32{record.attempt[0].Load(), record.attempt[1].Load()}; got != want {
				s.t.Fatalf("%d@%d with act %d: calls by attempt are %v, want %v", partition, offset, record.act, got, want)
			}
		}
		equal(s.t, fmt.Sprint("commit of partition ", partition), r.committed(r.cfg.Route.Main(), partition), int64(len(records)))
	}
	equal(s.t, "dead letters", len(r.Await(r.dlt(), dead)), dead)
}
