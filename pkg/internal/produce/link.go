package produce

import (
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/compress"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

const (
	// A broker gets one request at a time, which makes for the largest batches, unless that one is full
	// or overdue: then partitions that are not in it go by another, up to maxSenders at once.
	fullRequestBytes = 512 << 10
	overdueAfter     = 25 * time.Millisecond
	maxSenders       = 4

	// hugeBytes is the size from which a record is compressed unasked. A broker hangs up, with no
	// error code, on a request over hangUpBytes (socket.request.max.bytes).
	hugeBytes   = 32 << 20
	hangUpBytes = 100 << 20

	// The broker answers a request only when all its partitions are replicated, or at this timeout.
	// A partition that times out is sent again, which usually stores its batch twice, so from then
	// on it travels apart from the others, with time for a stalled replica to be dropped.
	replicaTimeout     = 5 * time.Second
	slowReplicaTimeout = 30 * time.Second
)

// destination is a broker, and whether the requests are those expected to be slow.
type destination struct {
	node int32
	slow bool
}

// link sends the queues that are ready for one destination. The producer's lock guards it.
type link[T any] struct {
	destination
	ready    []*queue[T]
	senders  int
	lastSent time.Time
	alarm    alarm
}

// try is one parcel in one request.
type try[T any] struct {
	queue  *queue[T]
	parcel *parcel[T]
	from   *[]*parcel[T] // the queue's line, or its records set aside
	wire.Produced
}

// dispatch puts q into the destination's next request. It needs the lock.
func (p *Producer[T]) dispatch(q *queue[T], to destination) {
	l := p.links[to]
	if l == nil {
		l = &link[T]{destination: to}
		p.links[to] = l
	}
	l.ready = append(l.ready, q)
	p.staff(l)
}

// staff starts a sender if l needs one, or sees that the question is asked again. It needs the lock.
func (p *Producer[T]) staff(l *link[T]) {
	if len(l.ready) == 0 || l.senders >= maxSenders || l.senders > 0 && !l.alarm.at.IsZero() {
		return
	}
	if overdue := l.lastSent.Add(overdueAfter); l.senders > 0 && time.Now().Before(overdue) {
		p.setAlarm(&l.alarm, overdue, func() { p.staff(l) })
		return
	}
	p.addSender(l)
}

func (p *Producer[T]) addSender(l *link[T]) {
	l.senders++
	l.lastSent = time.Now()
	p.running.Go(func() { p.send(l) })
}

// send makes requests for as long as l has queues that are ready.
func (p *Producer[T]) send(l *link[T]) {
	var tries []try[T]
	var request []wire.ProducePartition
	var broken bool
	for {
		if tries = p.turn(l, tries, broken); len(tries) == 0 {
			return
		}
		slices.SortFunc(tries, func(a, b try[T]) int { return strings.Compare(a.queue.topic.name, b.queue.topic.name) })
		start := time.Now()
		request, broken = p.deliver(l.destination, tries, request[:0])
		p.settle(tries, time.Since(start))
	}
}

// turn releases the queues of a sender's last request and loads its next, reusing the slice. If there
// is nothing to load, the sender is signed off. Broken says that the last request got no answer.
func (p *Producer[T]) turn(l *link[T], last []try[T], broken bool) (next []try[T]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if broken { // the others need not wait for this broker too, if it no longer leads them
		waiting := l.ready
		l.ready = nil
		for _, q := range waiting {
			q.stale = true
			p.release(q)
		}
	}
	l.lastSent = time.Now() // so that releasing starts no other sender
	for _, t := range last {
		p.release(t.queue)
	}
	clear(last)
	next = last[:0]
	for size := 0; len(l.ready) > 0 && !p.closed; l.ready = l.ready[1:] {
		q, now := l.ready[0], time.Now()
		from, at := q.next(now)
		if from == nil || at.After(now) || (*from)[0].awkward() && !l.slow { // it has changed since dispatch
			p.release(q)
			continue
		}
		c := (*from)[0]
		if size += c.records.Size(); size > fullRequestBytes && len(next) > 0 {
			if l.senders < maxSenders {
				p.addSender(l)
			}
			break
		}
		q.flying, c.sealed = c, true
		*from = behead(*from)
		next = append(next, try[T]{queue: q, parcel: c, from: from})
	}
	if len(next) == 0 {
		l.senders--
	}
	return next
}

// behead removes a list's first parcel, and keeps the array of a short list for reuse.
func behead[T any](list []*parcel[T]) []*parcel[T] {
	if len(list) <= 8 {
		return slices.Delete(list, 0, 1)
	}
	list[0] = nil
	return list[1:]
}

// deliver makes one request, built in the given slice, and notes the outcome in each try.
func (p *Producer[T]) deliver(to destination, tries []try[T], request []wire.ProducePartition) (_ []wire.ProducePartition, broken bool) {
	for i := range tries {
		t := &tries[i]
		var encoded []byte
		if encoded, t.Err = p.encode(t.parcel); t.Err == nil {
			request = append(request, wire.ProducePartition{Topic: t.queue.topic.name, Partition: t.queue.partition, Batch: encoded})
		}
	}
	if len(request) == 0 {
		return request, false
	}
	timeout := replicaTimeout
	if to.slow {
		timeout = slowReplicaTimeout
	}
	answers, err := p.client.Produce(p.ctx, to.node, timeout, request)
	sent := 0
	for i := range tries {
		switch t := &tries[i]; {
		case t.Err != nil:
			continue
		case err == nil:
			t.Produced = answers[sent]
		case len(request[sent].Batch) >= hangUpBytes:
			t.Err = hungUp(err)
		default:
			t.Err = err
		}
		sent++
	}
	clear(request)
	return request, err != nil
}

func (p *Producer[T]) encode(c *parcel[T]) ([]byte, error) {
	if c.squeeze == nil && c.records.Size() >= hugeBytes {
		c.squeeze = new(squeeze)
	}
	if c.squeeze != nil {
		p.compressing.Lock() // a strong compressor takes tens of megabytes
		defer p.compressing.Unlock()
		return c.squeeze.form(&c.records, p.codecs, p.options.Shed)
	}
	return c.records.Finish(compress.None)
}
