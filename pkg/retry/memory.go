package retry

import (
	"slices"
	"time"
)

// budget divides Config.MemoryBytes, in bytes.
type budget struct {
	main, retries int // fetched records, by lane
	forwards      int // written and not yet acknowledged; they count in their lanes too
	holdIndex     int // and the entries that are cached
	holdReads     int // entries that are read back or taken up
}

// newBudget leaves some over for what is not reserved beforehand: the answers to polls, and the headers of forwards. A route
// that only empties a hold topic from its time under Strict exceeds the budget by that topic's index and cache.
func newBudget(cfg Config) budget {
	part := cfg.MemoryBytes / 16
	b := budget{main: 6 * part, retries: 6 * part, forwards: part * 3 / 4, holdIndex: 8 * part, holdReads: 2 * part}
	if cfg.Order == Strict {
		b.main, b.retries = 3*part, part
	}
	return b
}

// laneMemory is shared so that records which cannot run never keep out those that could:
//
//   - Tasks that wait take at most half of it, plus a small share for each partition.
//   - The last quarter goes only to partitions that hold nothing.
//   - If that is not enough, partitions whose cursor stands still give up their buffered records.
type laneMemory struct {
	used, limit int // bytes
	taskBytes   int // of the tasks that wait

	crowded    []*partition // wait for taskBytes to fall
	starved    bool         // some partition waits for memory to fetch into
	usedAtPlan int

	replanSoon, evicting bool // their alarms are set
}

const (
	replanAfter = 10 * time.Millisecond
	// evictAfter is how long a cursor must have stood still, with a slot free, to lose its buffer.
	evictAfter = 100 * time.Millisecond
)

// charge counts memory against the partition and its lane, or, if negative, gives it back.
func (p *partition) charge(bytes int) {
	if p.state != dropped {
		p.used += bytes
		p.lane.used += bytes
	}
}

// weigh sets what a task counts towards the limit on those that wait: its size, or nothing while it is in a call or
// once it is forwarded.
func (t *task) weigh(waits bool) {
	if t.held {
		return
	}
	p, l, bytes := t.part, t.part.lane, 0
	if waits {
		bytes = taskOverhead + len(t.record.key()) + len(t.record.value()) + len(t.record.headers().Bytes)
	}
	p.taskBytes += bytes - t.bytes
	l.taskBytes += bytes - t.bytes
	if t.bytes = bytes; p.crowded {
		p.offer()
	}
	l.uncrowd()
}

// mayWait reports whether there is room for another task, which may have to wait now or after a failure.
func (p *partition) mayWait() bool {
	l := p.lane
	if l.taskBytes <= l.limit/2 || p.taskBytes <= l.limit/8/len(l.partitions) {
		return true
	}
	if l.urgent = true; !p.crowded {
		p.crowded, l.crowded = true, append(l.crowded, p)
	}
	return false
}

func (l *lane) uncrowd() {
	if len(l.crowded) == 0 || l.taskBytes > l.limit/2 {
		return
	}
	for _, p := range l.crowded {
		p.crowded = false
		p.offer()
	}
	l.crowded = nil
}

// release gives up one reference to c.
func (p *partition) release(c *chunk) {
	c.refs--
	switch {
	case c.refs == 0:
		p.charge(-c.size())
		p.mayFetchMore()
	case c.passed && !c.sparse && c.refs <= c.Len()/2:
		c.sparse, p.sparse = true, true
		p.mayFetchMore()
	}
}

// compact copies the open records out of sparse chunks, so that a few records that wait long cannot fill the memory
// with finished neighbours.
func (p *partition) compact() {
	for t := range p.open.all() {
		if c := t.record.chunk; c != nil && c.sparse && !t.calling { // a call's message would pin the chunk anyway
			t.detach()
		}
	}
	p.sparse = false
}

// detach gives t a copy of its record, so that it no longer keeps the rest of the chunk in memory.
func (t *task) detach() {
	p, old := t.part, t.record
	t.record = lone(old.chunk.source, old.chunk.Record(old.index))
	t.record.chunk.refs = 1
	p.charge(t.record.chunk.size())
	p.release(old.chunk)
}

// fits reports whether a lane may take more. A batch can be larger than all that is left, so one lane at a time may
// exceed its limit by one.
func (e *pipeline) fits(l *lane, bytes int) bool {
	return l.used+bytes <= l.limit || !slices.ContainsFunc(e.lanes[:], func(l *lane) bool { return l.used > l.limit })
}

// feedStarved has the lanes that lacked memory plan their fetches again: at once if much has come free, and otherwise
// soon, since planning looks at every partition.
func (e *pipeline) feedStarved() {
	for _, l := range e.lanes {
		switch {
		case !l.starved:
		case l.used == 0 || l.used <= l.usedAtPlan-l.limit/16:
			l.replan = true
		case !l.replanSoon:
			l.replanSoon = true
			e.at(clock().add(replanAfter), nil, func(instant) { l.replan, l.replanSoon = true, false })
		}
	}
}

// evictSoon is called while a lane is starved. If that lasts, buffers that stand still make room.
func (e *pipeline) evictSoon(l *lane, now instant) {
	if l.evicting {
		return
	}
	l.evicting = true
	e.at(now.add(evictAfter), nil, func(now instant) {
		l.evicting = false
		if !l.starved || e.gate.Shut() || !e.mayDispatch(now) {
			return // whatever frees a slot also uses up records, and so plans again
		}
		for _, p := range l.partitions {
			if len(p.chunks) == 0 || p.offered || p.streak != nil || p.state != active {
				continue
			}
			if l.replan = true; p.seenAt == p.frontier() {
				p.unread()
				p.fetching.evicted = true
			}
			p.seenAt = p.frontier()
		}
	})
}
