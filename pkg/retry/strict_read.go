package retry

import (
	"errors"
	"fmt"
	"sort"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/hold"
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

// cache keeps an entry that has just been written, if it will be needed soon and the index can spare the memory.
func (p *partition) cache(stored batch.Record, now instant) {
	e, h := p.e, p.hold
	id, r, _, err := hold.Parse(stored)
	size := cachedSize(r)
	if err == nil && atMillis(h.Queue(id.Key).Due).sub(now) < keepFor &&
		e.strict.cached+size < min(e.budget.holdIndex/2, e.budget.holdIndex-e.strict.indexed) {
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
	for h.wanted.Len() > 0 && p.mayTakeUp() && !h.reading {
		offset, q := h.wanted.Lowest(), h.wanted.Pop()
		if !p.enterFirst(q, now) {
			h.wanted.Push(offset, q)
			p.readHoldFrom(offset)
		}
	}
}

func (p *partition) readHoldFrom(from int64) {
	h, limit := p.hold, p.holdMemory()
	h.reading = true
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
	h := p.hold
	h.block = block
	var earlier []*hold.Queue // wanted since the read began
	for h.wanted.Len() > 0 && h.wanted.Lowest() < next && p.mayTakeUp() {
		q := h.wanted.Pop()
		switch _, offset := q.First(); {
		case offset < from:
			earlier = append(earlier, q)
		case !p.enterFirst(q, now):
			return hold.ErrGone
		}
	}
	for _, q := range earlier {
		_, offset := q.First()
		h.wanted.Push(offset, q)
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
