package produce

import (
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// lookupEvery spaces out metadata requests, which a topic with too few partitions needs all the time.
const lookupEvery = 10 * time.Millisecond

// lookUp has q wait for fresh metadata. It needs the lock.
func (p *Producer[T]) lookUp(q *queue[T]) {
	p.unrouted = append(p.unrouted, q)
	if !p.lookingUp {
		p.lookingUp = true
		p.running.Go(p.runLookups)
	}
}

func (p *Producer[T]) runLookups() {
	for {
		queues, names := p.nextLookup()
		if len(queues) == 0 {
			return
		}
		topics, err := p.client.Metadata(p.ctx, names...)
		now := time.Now()
		for _, q := range queues {
			if p.ctx.Err() == nil {
				stalled, cause := p.route(q, topics[q.topic.name], err, now)
				p.report(stalled, q.topic.name, cause)
			}
		}
		p.mu.Lock()
		for _, q := range queues {
			p.release(q)
		}
		p.mu.Unlock()
	}
}

// nextLookup takes the queues that wait for metadata, and names their topics. If there are none, it signs the caller off.
func (p *Producer[T]) nextLookup() (queues []*queue[T], names []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if wait := lookupEvery - time.Since(p.lastLookup); wait > 0 && len(p.unrouted) > 0 {
		p.mu.Unlock()
		time.Sleep(wait)
		p.mu.Lock()
	}
	queues, p.unrouted = p.unrouted, nil
	if p.lookingUp = len(queues) > 0; p.lookingUp {
		p.lastLookup = time.Now()
	}
	for _, q := range queues {
		names = append(names, q.topic.name)
		for _, c := range q.line {
			c.checked, c.sealed = true, true // the answer may be too old for a record sent from now on
		}
	}
	return queues, names
}

// route acts on the outcome of a lookup. If q cannot go on, it returns the tickets to report and the cause.
func (p *Producer[T]) route(q *queue[T], found wire.Topic, err error, now time.Time) (stalled []T, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if count := uint32(len(found.Leaders)); err == nil && found.Err == nil && uint32(q.partition) >= count {
		p.fold(q, q.topic.queue(int32(uint32(q.partition)%count)))
		return nil, nil
	}
	if err == nil {
		_, err = found.Leader(q.partition)
	}
	if err != nil {
		q.fail(now)
		return q.tickets(), err
	}
	q.stale = false
	return nil, nil
}

// fold moves the records that were sent before the lookup from a partition that does not exist to one that does.
func (p *Producer[T]) fold(from, to *queue[T]) {
	n := slices.IndexFunc(from.line, func(c *parcel[T]) bool { return !c.checked })
	if n < 0 {
		n = len(from.line)
	}
	to.line, to.aside = append(to.line, from.line[:n]...), append(to.aside, from.aside...)
	from.line, from.aside, from.failures = slices.Delete(from.line, 0, n), nil, 0
	p.schedule(to)
}
