package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/produce"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

const (
	// patience is how long a flush waits without any acknowledgement. A person is waiting too.
	patience = 30 * time.Second
	// grace is how long a flush goes on after its context has ended, so that an interrupt repeats nothing.
	grace = 5 * time.Second
)

// writer is a producer that is waited for a batch at a time, and that gives up.
type writer struct {
	*produce.Producer[ticket]
	changed chan struct{}

	mu      sync.Mutex
	batch   int // counts flushes, to tell a late answer from a current one
	acked   []bool
	refused map[int]bool // by the broker, for a reason that waiting does not cure
	pending int
	cause   error
}

type ticket struct{ batch, index int }

func newWriter(client *wire.Client) *writer {
	w := &writer{changed: make(chan struct{}, 1), refused: map[int]bool{}}
	w.Producer = produce.New(client, produce.Options[ticket]{
		Acked: func(tickets []ticket, _ int64) {
			w.update(tickets, func(i int) {
				w.acked[i] = true
				w.pending--
				delete(w.refused, i)
			})
		},
		Stalled: func(tickets []ticket, topic string, err error) {
			code, fromBroker := errors.AsType[kafka.Error](err)
			cause := fmt.Errorf("writing to %s: %w", topic, err)
			w.update(tickets, func(i int) {
				if w.cause = cause; fromBroker && !code.Temporary() {
					w.refused[i] = true
				}
			})
		},
	})
	return w
}

func (w *writer) update(tickets []ticket, each func(index int)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range tickets {
		if t.batch == w.batch {
			each(t.index)
		}
	}
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *writer) send(topic string, partition int32, r batch.Record) {
	w.mu.Lock()
	t := ticket{w.batch, len(w.acked)}
	w.acked = append(w.acked, false)
	w.pending++
	w.mu.Unlock()
	w.Send(topic, partition, r, t)
}

// flush waits for what was sent since the last flush, and says for each record, in order, whether it is durable.
func (w *writer) flush(ctx context.Context) (acked []bool, err error) {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	interrupt, expired := ctx.Done(), false
	for before := -1; ; {
		w.mu.Lock()
		pending := w.pending
		if pending == len(w.refused) || expired {
			break
		}
		w.mu.Unlock()
		if pending != before && ctx.Err() == nil {
			timeout.Reset(patience)
		}
		before = pending
		select {
		case <-w.changed:
		case <-interrupt:
			interrupt = nil
			timeout.Reset(grace)
		case <-timeout.C:
			expired = true
		}
	}
	if acked = w.acked; w.pending > 0 {
		err = cmp.Or(w.cause, errors.New("the brokers did not answer"))
	}
	w.batch, w.acked, w.pending, w.cause = w.batch+1, nil, 0, nil
	clear(w.refused)
	w.mu.Unlock()
	if err != nil {
		w.Drop(func(ticket) bool { return true })
	}
	return acked, err
}
