package retry

import (
	"errors"
	"fmt"
	"sort"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/hold"
	"github.com/reprise-kafka/reprise/pkg/internal/queue"
)

const (
	cacheOverhead = 192 // bytes for each entry

	// While the hold topic is being read back, a main partition waits, for all but the last fifth of each period.
	// Otherwise it would add to the blocked keys faster than they can be worked off.
	yieldPeriod = 50 * time.Millisecond
)

// holdMemory returns how much memory the entries that p has read back or taken up may have.
func (p *partition) holdMemory() int {
	return max(p.e.budget.holdReads/max(1, len(p.lane.partitions)), 2*leastSlice)
}

// wantedKeys are those that are due, and wait for memory or for their first entry to be read, by its offset.
type wantedKeys = queue.Heap[int64, *hold.Queue]

// want queues a key for reading. Retries are near the end of the hold topic and followers may be far back, so each
// kind is read in its own order, and they take turns.
func (h *holdState) want(q *hold.Queue) {
	_, offset := q.First()
	if q.Due > 0 {
		h.retries.Push(offset, q)
	} else {
		h.followers.Push(offset, q)
	}
}

// nextWanted returns the kind whose turn it is, or nil if no key is wanted.
func (h *holdState) nextWanted() *wantedKeys {
	switch {
	case h.retries.Len() > 0 && (h.lastRead != &h.retries || h.followers.Len() == 0):
		return &h.retries
	case h.followers.Len() > 0:
		return &h.followers
	}
	return nil
}

// cache keeps an entry that has just been written, if it will be needed soon and the index can spare the memory.
// Followers leave a quarter of that to the first entries of keys, which all the rest wait for.
func (p *partition) cache(stored batch.Record, now instant) {
	e, h := p.e, p.hold
	id, r, _, err := hold.Parse(stored)
	if err != nil {
		return
	}
	q, size, room := h.Queue(id.Key), cachedSize(r), min(e.budget.holdIndex/2, e.budget.holdIndex-e.strict.indexed)
	if first, _ := q.First(); first != id {
		room -= room / 4
	}
	if atMillis(q.Due).sub(now) < keepFor && e.strict.cached+size < room {
		h.cache[r.Offset] = r
		h.cached += size
		e.strict.cached += size
	}
}

func cachedSize(r batch.Record) int {
	return len(r.Key) + len(r.Value) + len(r.Headers.Bytes) + cacheOverhead
}

func (p *partition) emptyCache() {
	p.e.strict.cached -= p.hold.cached
	p.hold.cache, p.hold.cached = map[int64]batch.Record{}, 0
}

// entryAt returns the record of an entry, if it is in the cache or in the latest read.
func (p *partition) entryAt(offset int64, id hold.ID) (batch.Record, bool) {
	h := p.hold
	if r, ok := h.cache[offset]; ok {
		delete(h.cache, offset)
		h.cached -= cachedSize(r)
		p.e.strict.cached -= cachedSize(r)
		return r, true
	}
	if b := h.block; b != nil {
		if i := sort.Search(b.Len(), func(i int) bool { return b.Offset(i) >= offset }); i < b.Len() && b.Offset(i) == offset {
			found, r, live, err := hold.Parse(b.Record(i))
			return r, err == nil && live && found == id
		}
	}
	return batch.Record{}, false
}

// mayTakeUp reports whether another entry may become a task. The rest of holdMemory is for the latest read.
func (p *partition) mayTakeUp() bool { return p.state == active && p.hold.taken <= p.holdMemory()/2 }

// readHold takes up the wanted entries as far as memory allows, and starts to read from the first that is not at hand.
func (p *partition) readHold(now instant) {
	h := p.hold
	for wanted := h.nextWanted(); wanted != nil && p.mayTakeUp() && !h.reading; wanted = h.nextWanted() {
		if q := wanted.Pop(); !p.enterFirst(q, now) {
			h.want(q)
			p.readFor(wanted)
		}
	}
}

func (p *partition) readFor(wanted *wantedKeys) {
	h, limit, from := p.hold, p.holdMemory(), wanted.Lowest()
	h.reading, h.lastRead = true, wanted
	p.e.background.Go(func() {
		block, next, err := hold.Read(p.ctx, p.e.client, h.source.topic, h.source.partition, from, min(limit/4, largestSlice))
		p.e.locked(func(now instant) {
			if p.state != active {
				return
			}
			if err == nil && h.unreadable {
				p.resolve(ProblemOrder)
			}
			if h.unreadable = err != nil; err == nil {
				err = p.receiveHold(block, from, next, now)
			}
			resume := func(now instant) {
				h.reading = false
				p.readHold(now)
				p.offer()
			}
			switch {
			case err == nil:
				resume(now)
			case errors.Is(err, hold.ErrGone):
				p.e.afterUnlock(func() {
					p.e.log.Error().Msgf("%s-%d lacks records that were held in it, so it is read again. If the topic was deleted "+
						"or cut short they are lost; otherwise a former owner of the partition has settled them", h.source.topic, h.source.partition)
				})
				p.stage.reopen([]*partition{p}, false, now)
			default:
				p.report(ProblemOrder, -1, fmt.Sprintf("cannot read %s: %v", h.source.topic, err),
					readFix(h.source.topic, err), patienceFor(err), now)
				p.e.at(now.add(250*time.Millisecond), p, resume)
			}
		})
	})
}

// receiveHold takes up the wanted entries in [from, next), as far as memory allows.
func (p *partition) receiveHold(block *batch.Block, from, next int64, now instant) error {
	h, wanted := p.hold, p.hold.lastRead
	h.block = block
	var earlier []*hold.Queue // wanted since the read began
	for wanted.Len() > 0 && wanted.Lowest() < next && p.mayTakeUp() {
		q := wanted.Pop()
		switch _, offset := q.First(); {
		case offset < from:
			earlier = append(earlier, q)
		case !p.enterFirst(q, now):
			return hold.ErrGone
		}
	}
	for _, q := range earlier {
		h.want(q)
	}
	return nil
}

// yields reports whether the cursor waits for the hold topic to be read.
func (p *partition) yields(now instant) bool {
	turn := now - now%instant(yieldPeriod) + instant(yieldPeriod)/5*4
	if !p.hold.reading || now >= turn {
		return false
	}
	if p.hold.yieldsUntil != turn {
		p.hold.yieldsUntil = turn
		p.e.at(turn, p, func(instant) { p.offer() })
	}
	return true
}
