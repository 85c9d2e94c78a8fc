package retry

import (
	"errors"
	"fmt"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/hold"
)

// holdMemory returns how much memory the contents of p's entries may take.
func (p *partition) holdMemory() int {
	return max(p.e.budget.holdCache/max(1, len(p.lane.partitions)), 2*leastSlice)
}

// keep caches an entry's record.
func (h *holdState) keep(r batch.Record) {
	if _, ok := h.cache[r.Offset]; !ok {
		own := lone(h.source, r)
		h.cache[r.Offset] = own
		h.cached += own.chunk.size()
	}
}

// readHold starts to read the hold topic from the first entry that is wanted, if memory allows.
func (p *partition) readHold() {
	h, limit := p.hold, p.holdMemory()
	if h.reading || h.wanted.Len() == 0 || h.taken > limit/4 || p.state != active {
		return
	}
	h.reading = true
	from := h.wanted.Lowest()
	p.e.background.Go(func() {
		block, next, err := hold.Read(p.ctx, p.e.client, h.source.topic, h.source.partition, from, min(limit/8, largestSlice))
		p.e.locked(func(now instant) {
			if p.state != active {
				return
			}
			if err == nil {
				p.resolve(ProblemOrder)
				err = p.receiveHold(block, from, next, now)
			}
			resume := func(instant) {
				h.reading = false
				p.readHold()
			}
			switch {
			case err == nil:
				resume(now)
			case errors.Is(err, hold.ErrGone):
				p.stage.reopen([]*partition{p}, false, now)
			default:
				p.report(ProblemOrder, -1, fmt.Sprintf("cannot read %s: %v", h.source.topic, err),
					readFix(h.source.topic, err), patienceFor(err), now)
				p.e.at(now.add(250*time.Millisecond), p, resume)
			}
		})
	})
}

// receiveHold caches the entries in [from, next) whose keys are due, and takes up those that were wanted.
func (p *partition) receiveHold(block *batch.Block, from, next int64, now instant) error {
	h := p.hold
	if h.cached > p.holdMemory()/2 {
		clear(h.cache)
		h.cached = 0
	}
	for i := range block.Len() {
		id, r, live, err := hold.Parse(block.Record(i))
		if err == nil && live && h.Current(id, r.Offset) && atMillis(h.Queue(id.Key).Due) <= now {
			h.keep(r)
		}
	}
	var served []*hold.Queue // with any from before from, which go back into the heap
	for h.wanted.Len() > 0 && h.wanted.Lowest() < next {
		offset, q := h.wanted.Lowest(), h.wanted.Pop()
		if _, ok := h.cache[offset]; !ok && offset >= from {
			return hold.ErrGone
		}
		served = append(served, q)
	}
	for _, q := range served {
		q.Busy = false
		p.takeUp(q, now)
	}
	return nil
}
