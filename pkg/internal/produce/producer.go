// Package produce writes records with acks=all, and never gives up on one.
//
// A record is encoded straight into its partition's next batch, which leaves as soon as the one
// before is acknowledged. There is no idempotence: a try that fails may have been stored all the
// same, and a try that timed out may even be stored after its successor.
package produce

import (
	"context"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/compress"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// Options are a Producer's callbacks. They run on its goroutines with no lock held, one at a time
// for each partition, and may call Send and Drop. They must neither keep nor change a slice of
// tickets, and should be quick: other partitions wait for them.
type Options[T any] struct {
	// Acked says that all in-sync replicas have these records, tickets[i] at firstOffset+i. Required.
	// Records sent to one partition number are acknowledged in order, except those set aside.
	Acked func(tickets []T, firstOffset int64)
	// Stalled says that a try has failed, and which records wait for the next. It is not called for what
	// the producer mends at once: a leader that has moved, or a batch that must be split or compressed.
	Stalled func(tickets []T, topic string, err error)
	// Shed returns smaller headers for a record that is too large even compressed. Nil means none.
	Shed func(batch.Headers) batch.Headers
	// Ordered says that nothing in the topic may pass a record that the broker refuses. Elsewhere,
	// and if it is nil, such a record is set aside and retried alone.
	Ordered func(topic string) bool
}

// Producer is safe for concurrent use. It sets no bound on what it holds: that is the caller's to do.
// It has a few goroutines for each broker that it is waiting for, and none when idle.
type Producer[T any] struct {
	client  *wire.Client
	options Options[T]
	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup
	spares  sync.Pool // of *parcel[T]

	compressing sync.Mutex
	codecs      []compress.Codec

	mu         sync.Mutex
	closed     bool
	topics     map[string]*topic[T]
	links      map[destination]*link[T]
	unrouted   []*queue[T] // waiting for metadata
	lookingUp  bool
	lastLookup time.Time
}

// New returns a producer that writes through client, which stays the caller's to close.
func New[T any](client *wire.Client, options Options[T]) *Producer[T] {
	p := &Producer[T]{client: client, options: options, codecs: newCodecs(), topics: map[string]*topic[T]{}, links: map[destination]*link[T]{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.spares.New = func() any { return new(parcel[T]) }
	return p
}

// Send queues a copy of r, stamped with the current time if it has none. It neither waits for the
// network nor calls back. If fresh metadata shows that the topic lacks the partition, the record
// goes to that number modulo the topic's count. After Close it does nothing.
func (p *Producer[T]) Send(topicName string, partition int32, r batch.Record, ticket T) {
	if r.Time == 0 {
		r.Time = time.Now().UnixMilli()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	t := p.topics[topicName]
	if t == nil {
		t = &topic[T]{name: topicName, queues: map[int32]*queue[T]{}, limit: fullBatchBytes}
		p.topics[topicName] = t
	}
	q := t.queue(partition)
	if n := len(q.line); n > 0 {
		if last := q.line[n-1]; !last.sealed && last.records.SizeWith(r) <= t.limit {
			last.add(r, ticket)
			return
		}
	}
	t.forgetOldLimit()
	next := p.newParcel()
	next.add(r, ticket)
	q.line = append(q.line, next)
	p.schedule(q)
}

// Drop stops trying for the records whose tickets match. A try in flight may still be stored and
// acknowledged, and a callback already on its way may still name them. The producer's lock is held
// during match, which must not call the producer or wait for anything that might.
func (p *Producer[T]) Drop(match func(T) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.topics {
		for _, q := range t.queues {
			if q.flying != nil {
				q.flying.mark(match)
			}
			q.line, q.aside = p.without(q.line, match), p.without(q.aside, match)
			p.schedule(q)
		}
	}
}

// Close abandons what is not yet acknowledged. No callback runs after it has returned, so none may call it.
func (p *Producer[T]) Close() {
	p.mu.Lock()
	p.closed = true
	for _, t := range p.topics {
		for _, q := range t.queues {
			q.alarm.stop()
		}
	}
	for _, l := range p.links {
		l.alarm.stop()
	}
	p.topics, p.links, p.unrouted = nil, nil, nil
	p.mu.Unlock()
	p.cancel()
	p.running.Wait()
}

// alarm is a timer that is made on first use, and only ever brought forward. It needs the producer's lock.
type alarm struct {
	timer *time.Timer
	at    time.Time // zero unless set
}

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
	}
}

// setAlarm has ring called under the lock, at the given time or sooner. An alarm keeps its first ring.
func (p *Producer[T]) setAlarm(a *alarm, at time.Time, ring func()) {
	if !a.at.IsZero() && !a.at.After(at) {
		return
	}
	a.at = at
	if a.timer != nil {
		a.timer.Reset(time.Until(at))
		return
	}
	a.timer = time.AfterFunc(time.Until(at), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if a.at = (time.Time{}); !p.closed {
			ring()
		}
	})
}
