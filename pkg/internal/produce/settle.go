package produce

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
)

// settle reports each try's outcome, and puts what has failed back into its queue.
func (p *Producer[T]) settle(tries []try[T], took time.Duration) {
	p.mu.Lock()
	for _, t := range tries {
		if q := t.queue; t.Err == nil {
			q.flying, q.failures = nil, 0
			q.lagging = q.lagging && took > replicaTimeout/5
		}
	}
	p.mu.Unlock()
	for _, t := range tries {
		if t.Err == nil {
			p.options.Acked(t.parcel.tickets, t.Offset)
			p.recycle(t.parcel)
		}
	}
	now := time.Now() // the same for all, so that they try again in one request
	for _, t := range tries {
		if t.Err == nil || p.ctx.Err() != nil {
			continue
		}
		if name := t.queue.topic.name; refusesRecord(t.Err) {
			p.report(p.refused(t, now, p.options.Ordered != nil && p.options.Ordered(name)), name, t.Err)
		} else {
			p.report(p.failed(t, now), name, t.Err)
		}
	}
}

func (p *Producer[T]) report(stalled []T, topic string, err error) {
	if len(stalled) > 0 && p.options.Stalled != nil {
		p.options.Stalled(stalled, topic, err)
	}
}

// failed handles a failure of the partition or its broker, and returns the tickets to report.
func (p *Producer[T]) failed(t try[T], now time.Time) (stalled []T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	q := t.queue
	p.putBack(t, math.MaxInt, math.MaxInt)
	q.fail(now)
	q.lagging = q.lagging || errors.Is(t.Err, kafka.RequestTimedOut)
	if q.failures == 1 && errors.Is(t.Err, kafka.NotLeaderForPartition) {
		return nil
	}
	return q.tickets()
}

// refused handles a batch that the broker refuses for what it holds, and returns the tickets to report.
func (p *Producer[T]) refused(t try[T], now time.Time, ordered bool) (stalled []T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	q, c := t.queue, t.parcel
	q.failures = 0
	if n := len(c.tickets); n > 1 {
		if tooLarge(t.Err) {
			q.topic.tooLarge(c.records.Size())
		}
		p.putBack(t, q.topic.limit, (n+1)/2)
		return nil
	}
	switch {
	case c.dropped != nil:
		q.flying = nil
		return nil
	case c.squeeze == nil && tooLarge(t.Err):
		c.squeeze = new(squeeze)
		p.putBack(t, math.MaxInt, 1)
		return nil
	case c.squeeze != nil && !c.squeeze.refused():
		p.putBack(t, math.MaxInt, 1)
		return nil
	}
	c.refusals++
	c.notBefore = now.Add(backoff(c.refusals))
	if ordered {
		p.putBack(t, math.MaxInt, 1)
	} else {
		q.flying, q.aside, q.asideAfter = nil, append(q.aside, c), now.Add(firstPause)
	}
	return slices.Clone(c.tickets)
}

// putBack returns a try's records to the front of their list, repacked within the limits. It needs the lock.
func (p *Producer[T]) putBack(t try[T], maxBytes, maxRecords int) {
	t.queue.flying = nil
	*t.from = slices.Insert(*t.from, 0, p.repack(t.parcel, maxBytes, maxRecords)...)
}

func tooLarge(err error) bool {
	return errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge)
}

// refusesRecord reports whether the cause is in the batch, so that other records might pass.
func refusesRecord(err error) bool {
	code, _ := errors.AsType[kafka.Error](err)
	return tooLarge(err) || slices.Contains([]kafka.Error{
		kafka.InvalidMessage, kafka.InvalidMessageSize, kafka.InvalidRecord, kafka.InvalidTimestamp,
		kafka.PolicyViolation, kafka.UnsupportedCompressionType, kafka.UnsupportedForMessageFormat,
	}, code)
}

// hungUp explains the failure of a request that is larger than brokers read by default.
func hungUp(err error) error {
	return fmt.Errorf("%w; it may be over the broker's socket.request.max.bytes: %w", kafka.MessageSizeTooLarge, err)
}
