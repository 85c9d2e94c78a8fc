package retry

import (
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
)

const (
	// fetchLead is how long before its next record is due a paused partition is fetched again.
	fetchLead = 100 * time.Millisecond
	// keepFor is the longest wait for which records stay in memory.
	keepFor = 30 * time.Second
	// holdGrace is how far past its tier's delay and jitter a record may hold its partition.
	holdGrace = time.Second
	// roundingSlack covers the rounding between a forward's timestamp and its due time.
	roundingSlack = 5 * time.Millisecond
)

// sighting is when a record was first fetched.
type sighting struct {
	offset int64
	at     instant
}

// offer puts the partition in line for a worker, if it has records at its cursor.
func (p *partition) offer() {
	if p.fetching.evicted {
		p.fetching.evicted, p.lane.replan = false, true
	}
	if !p.offered && p.streak == nil && p.state == active && len(p.chunks) > 0 {
		p.offered = true
		p.lane.cursors.Push(p)
	}
}

// cursorOpen reports whether the record at the cursor may pass it. Whatever changes the answer calls offer.
func (p *partition) cursorOpen(now instant) bool {
	if p.state != active || p.streak != nil || len(p.chunks) == 0 || p.pausedUntil > now {
		return false
	}
	if p.e.cfg.Order == ByPartition {
		if l := p.lines[wholePartition]; l != nil && !l.forming {
			return false
		}
	}
	return p.recordable(1) && !p.throttle() && p.holdAdmits(now) && !p.pause(now) && p.mayWait()
}

// recordable reports whether a commit could still say which records are finished if n more passed the cursor.
func (p *partition) recordable(n int) bool {
	return p.open.len+n <= progress.MaxOpen || p.chunks[0].Offset(p.cursor+n-1)-p.watermark() < progress.MaxSpan
}

// pause stops the partition if neither the record at the cursor nor, as far as its tier tells, any later one is due.
// A record that is due later than that, through jitter or After, passes the cursor and waits by itself.
func (p *partition) pause(now instant) bool {
	c := p.chunks[0]
	if c.due == nil || c.due[p.cursor] <= now {
		return false
	}
	until := p.arrival().add(p.stage.Delay)
	if due := c.due[p.cursor]; due <= until.add(roundingSlack) {
		until = due
	}
	if until <= now {
		return false
	}
	p.pausedUntil = until
	p.e.at(until, p, func(instant) { p.offer() })
	if wait := until.sub(now); wait > keepFor || wait > 2*fetchLead && p.lane.used > p.lane.limit/2 {
		p.unread()
	}
	p.fetchAfter(until.add(-fetchLead), now)
	return true
}

// arrival returns the timestamp of the record at the cursor, or when it was first fetched, if that is earlier.
func (p *partition) arrival() instant {
	c := p.chunks[0]
	if offset := c.Offset(p.cursor); p.firstSeen.at == 0 || p.firstSeen.offset != offset {
		p.firstSeen = sighting{offset, c.fetched}
	}
	return min(atMillis(c.Time(p.cursor)), p.firstSeen.at)
}

// unread gives up the buffered records, which will be fetched again.
func (p *partition) unread() {
	p.position = p.frontier()
	p.fetching.behind, p.fetching.poll = true, nil
	for len(p.chunks) > 0 {
		p.advance(p.chunks[0].Len())
	}
}

// advance moves the cursor to an index of its chunk.
func (p *partition) advance(to int) {
	p.cursor = to
	if c := p.chunks[0]; to == c.Len() {
		p.chunks, p.cursor, c.passed = slices.Delete(p.chunks, 0, 1), 0, true
		p.release(c)
		p.mayFetchMore()
	}
}

// take passes the record at the cursor on as a task.
func (p *partition) take(now instant) {
	t := p.e.spareTask.take()
	p.openTask(t, p.cursor)
	if t.due > now {
		t.leaveAt = p.arrival().add(p.stage.Delay + p.e.policy.jitter(p.stage.Delay) + holdGrace)
	}
	p.advance(p.cursor + 1)
	t.enter(now)
}

// clearAhead returns how many records from the cursor on, up to limit, can be called at once and one after the other.
func (p *partition) clearAhead(limit int, now instant) int {
	c, from := p.chunks[0], p.cursor
	n := min(limit, c.Len()-from)
	for n > 1 && !p.recordable(n) {
		n /= 2
	}
	if c.due == nil && len(p.lines) == 0 && !p.blocksKeys() {
		return n
	}
	for i := range n {
		r := record{c, from + i}
		if c.due != nil && c.due[from+i] > now || p.lineOf(r) != nil || p.blockedQueue(r) != nil {
			return i
		}
	}
	return n
}
