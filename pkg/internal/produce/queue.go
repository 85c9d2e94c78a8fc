package produce

import (
	"slices"
	"time"
)

const (
	// maxBatchBytes is just under a broker's default limit, which is 1 MiB now and was 1 MB.
	maxBatchBytes = 1_000_000
	// fullBatchBytes is where Send starts a new batch. Buffers are reused, so each grows to this, and larger ones gain little.
	fullBatchBytes = 384 << 10
	// limitFor is how long a topic's lower limit is remembered, since an operator may raise it.
	limitFor = 5 * time.Minute

	firstPause = 25 * time.Millisecond
	maxPause   = 2 * time.Second
)

// backoff returns the pause after so many failures in a row.
func backoff(failures int) time.Duration {
	return min(firstPause<<min(failures-1, 16), maxPause)
}

type topic[T any] struct {
	name      string
	queues    map[int32]*queue[T]
	limit     int // for a batch of several records
	limitedAt time.Time
}

func (t *topic[T]) queue(partition int32) *queue[T] {
	q := t.queues[partition]
	if q == nil {
		q = &queue[T]{topic: t, partition: partition}
		t.queues[partition] = q
	}
	return q
}

// tooLarge takes note that the topic has refused a batch of that size.
func (t *topic[T]) tooLarge(size int) {
	t.limit, t.limitedAt = min(t.limit, size/2), time.Now()
}

func (t *topic[T]) forgetOldLimit() {
	if t.limit < fullBatchBytes && time.Since(t.limitedAt) > limitFor {
		t.limit = fullBatchBytes
	}
}

// queue is what waits for one partition number. The producer's lock guards it.
type queue[T any] struct {
	topic     *topic[T]
	partition int32

	line   []*parcel[T] // in send order
	aside  []*parcel[T] // lone records that the broker refuses, in the order of their last tries
	flying *parcel[T]

	// A busy queue belongs to a link or to the lookup, which releases it once its callbacks have returned.
	busy        bool
	stale       bool // its leader must be looked up before the next try
	lagging     bool // its replicas are slow to acknowledge
	failures    int  // in a row, not counting refused records
	pausedUntil time.Time
	asideAfter  time.Time // keeps many refused records from crowding out the line
	alarm       alarm
}

// next returns the list whose first parcel goes next, or nil, and the earliest time for that.
func (q *queue[T]) next(now time.Time) (list *[]*parcel[T], at time.Time) {
	if len(q.line) > 0 {
		list, at = &q.line, q.line[0].notBefore
	}
	if len(q.aside) > 0 {
		if due := later(q.aside[0].notBefore, q.asideAfter); list == nil || !due.After(later(now, at)) {
			list, at = &q.aside, due
		}
	}
	return list, later(at, q.pausedUntil)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// tickets returns a copy of the tickets of all that waits.
func (q *queue[T]) tickets() (all []T) {
	for _, c := range slices.Concat(q.aside, q.line) {
		all = append(all, c.tickets...)
	}
	return all
}

// fail takes note of a failure that is the partition's and not a record's. The first costs no pause.
func (q *queue[T]) fail(now time.Time) {
	if q.failures > 0 {
		q.pausedUntil = now.Add(backoff(q.failures))
	}
	q.failures++
	q.stale = true
}

// schedule hands q to whatever it waits for: its alarm, the lookup or its leader's link. It needs the lock.
func (p *Producer[T]) schedule(q *queue[T]) {
	if q.busy || p.closed {
		return
	}
	now := time.Now()
	list, at := q.next(now)
	if list == nil {
		return
	}
	if at.After(now) {
		p.setAlarm(&q.alarm, at, func() { p.schedule(q) })
		return
	}
	q.busy = true
	known, _ := p.client.Cached(q.topic.name)
	if leader, err := known.Leader(q.partition); err == nil && !q.stale {
		p.dispatch(q, destination{node: leader, slow: q.lagging || (*list)[0].awkward()})
	} else {
		p.lookUp(q)
	}
}

// release ends a link's or the lookup's hold on q. It needs the lock.
func (p *Producer[T]) release(q *queue[T]) {
	q.busy = false
	p.schedule(q)
}
