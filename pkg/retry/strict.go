package retry

import (
	"fmt"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/pkg/internal/hold"
	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/topology"
)

// Under Strict, a failed record and the later records of its key wait in the hold topic, and the owner of the main
// partition runs them from there, one at a time. Three rules keep the order through a crash:
//
//   - A record's offset is finished only when its entry is acknowledged.
//   - A partition's entries and tombstones are stored in the order in which they were sent.
//   - A key is free again only when its last tombstone is acknowledged.
//
// A route that is no longer Strict still empties its hold topic, but sends failures to the retry topics.

// holdState is a main partition's part of the hold topic.
type holdState struct {
	*hold.Index
	resumed    bool // from a commit of ours on this very topic, so a record that looks like a repeat is one
	source     *source
	partitions int // the main topic's count when the blocked keys were read
	size       int // the index's, as counted in the pipeline's total

	cache  map[int64]batch.Record // entries as they were written, by offset
	cached int                    // their bytes
	block  *batch.Block           // the latest read
	tasks  int                    // entries that have been taken up
	taken  int                    // their bytes

	retries, followers wantedKeys
	lastRead           *wantedKeys
	reading            bool
	unreadable         bool // the last read failed
	crowded            bool // it is reported as waiting for room in the index
	yieldsUntil        instant
}

func (p *partition) blocksKeys() bool { return p.hold != nil && p.hold.Keys() > 0 }

// blockedQueue returns the queue that a record of p's own topic must join, or nil.
func (p *partition) blockedQueue(r record) *hold.Queue {
	if !p.blocksKeys() || r.key() == nil {
		return nil
	}
	return p.hold.Queue(hold.KeyOf(r.key()))
}

// waitsInHold reports whether t waits for its next attempt in the hold topic.
func (t *task) waitsInHold() bool {
	return t.part.e.cfg.Order == Strict && t.part.hold != nil && t.record.key() != nil
}

// block stores a failed record as the first entry of its key, and sends those that wait for the key after it.
func (t *task) block(tk *ticket, f *failure, now instant) {
	p, key := t.part, hold.KeyOf(t.record.key())
	if !t.held {
		t.entry = p.hold.Append(key, f.last.Origin, now.millis())
	}
	q := p.hold.Queue(key)
	q.Due = max(q.Due, f.next.Due)
	tk.event.To = p.hold.source.topic
	t.store(f.forward, tk)
	for l := t.line; l.waiting.Len() > 0 && l.waiting.Front().follow(now); {
		l.waiting.Pop()
	}
}

// follow stores t behind the other records of its key, and reports false if the key is not blocked.
func (t *task) follow(now instant) bool {
	p := t.part
	q := p.blockedQueue(t.record)
	if q == nil || t.held {
		return false
	}
	first := t.record.envelope()
	if p.hold.resumed && q.Covers(first.Origin) {
		t.finish(now)
		return true
	}
	t.entry = p.hold.Append(q.Key, first.Origin, now.millis())
	t.store(t.record.rewrap(&p.e.scratch, t.record.headers(), &first, envelope.Retry, now), &ticket{})
	return true
}

// store writes t's entry. Once that is acknowledged, t is finished and the entry can be taken up in its turn.
func (t *task) store(r batch.Record, tk *ticket) {
	p, h := t.part, t.part.hold
	p.countHold()
	stored := hold.Put(t.entry, r)
	tk.then = func(offset int64, now instant) {
		stored.Offset = offset
		p.cache(stored, now)
		t.stored(offset, now)
	}
	t.send(h.source.topic, stored, tk)
}

func (t *task) stored(offset int64, now instant) {
	p := t.part
	p.hold.Stored(t.entry, offset)
	q := p.hold.Queue(t.entry.Key)
	if t.held {
		q.Busy = false
	}
	t.finish(now)
	p.takeUp(q, now)
}

// unhold removes a settled record's entry. The next of its key need not wait for the tombstone: at worst a crash
// repeats both, in order.
func (t *task) unhold(event Event, now instant) {
	p, h := t.part, t.part.hold
	h.Remove(t.entry)
	p.countHold()
	t.send(h.source.topic, hold.Delete(t.entry, now.millis()), &ticket{event: event})
	if q := h.Queue(t.entry.Key); q != nil {
		q.Busy = false
		t.leave(now)
		p.takeUp(q, now)
	}
}

// takeUp makes a task of a key's first entry, as soon as that is stored, due and in memory.
func (p *partition) takeUp(q *hold.Queue, now instant) {
	h := p.hold
	_, offset := q.First()
	if q.Busy || offset == hold.Unstored || p.state != active {
		return
	}
	q.Busy = true
	due := atMillis(q.Due)
	if due > now {
		p.e.at(due, p, func(now instant) {
			q.Busy = false
			p.takeUp(q, now)
		})
		return
	}
	if !p.mayTakeUp() || !p.enterFirst(q, now) {
		h.want(q)
		p.readHold(now)
	}
}

// enterFirst makes a task of a key's first entry, and reports false if that is not in memory.
func (p *partition) enterFirst(q *hold.Queue, now instant) bool {
	h := p.hold
	id, offset := q.First()
	r, ok := p.entryAt(offset, id)
	if !ok {
		return false
	}
	t := &task{part: p, record: lone(h.source, r), offset: id.Seq, due: atMillis(q.Due), held: true, entry: id}
	h.taken += t.record.chunk.size() + taskOverhead
	h.tasks++
	t.enter(now)
	return true
}

func (p *partition) releaseHeld(t *task) {
	h := p.hold
	h.taken -= t.record.chunk.size() + taskOverhead
	h.tasks--
	if h.nextWanted() != nil {
		p.readHold(clock())
	} else if h.tasks == 0 {
		h.block = nil
	}
	p.mayFetchMore()
	p.stage.commitSoon()
}

// countHold keeps the pipeline's total of the indexes' memory up to date.
func (p *partition) countHold() {
	e, size := p.e, p.hold.Size()
	wasFull, wasRoomy := e.indexFull(), e.indexRoomy()
	e.strict.indexed += size - p.hold.size
	if p.hold.size = size; wasFull && !e.indexFull() {
		e.offerMain()
	}
	if !wasRoomy && e.indexRoomy() {
		for _, other := range e.lanes[mainLane].partitions {
			other.uncrowd()
		}
	}
	if e.strict.indexed+e.strict.cached > e.budget.holdIndex && p.hold.cached > 0 {
		p.emptyCache()
	}
	if size == 0 {
		p.uncrowd()
		p.offer()
	}
}

func (e *pipeline) indexFull() bool { return e.strict.indexed > e.budget.holdIndex }

// indexRoomy is well short of indexFull, so that the problem does not come and go with each key.
func (e *pipeline) indexRoomy() bool { return e.strict.indexed < e.budget.holdIndex/4*3 }

func (p *partition) uncrowd() {
	if p.hold != nil && p.hold.crowded {
		p.hold.crowded = false
		p.resolve(ProblemOrder)
	}
}

func (e *pipeline) offerMain() {
	for _, p := range e.lanes[mainLane].partitions {
		p.offer()
	}
}

// holdAdmits reports whether more of the main partition may be read without risk to the order or the memory bound.
func (p *partition) holdAdmits(now instant) bool {
	e := p.e
	switch {
	case p.hold == nil:
		return true
	case e.strict.growing(), p.yields(now):
		return false
	case e.indexFull() && p.blocksKeys():
		p.hold.crowded = true
		p.report(ProblemOrder, p.frontier(), "the index of blocked keys fills its half of MemoryBytes",
			"raise MemoryBytes, or wait for keys to be released", 0, now)
		return false
	}
	return true
}

// loadHold reads the partition's part of the hold topic, if there is one. From is where the main topic is resumed.
func (p *partition) loadHold(from progress.Progress, partitions int) (*holdState, error) {
	var topic string
	p.e.locked(func(instant) { topic = p.e.strict.topic })
	if topic == "" || p.source.kind != topology.Main {
		return nil, nil //nolint:nilnil // no hold topic is no error
	}
	id := p.source.partition
	if fits, err := p.e.holdTopicFits(p.ctx, topic, id); !fits {
		return nil, err
	}
	index, err := hold.Load(p.ctx, p.e.client, topic, id)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", topic, err)
	}
	if from.Partitions > 0 && index.Keys() > 0 {
		partitions = from.Partitions
	}
	return &holdState{
		Index: index, resumed: from.Partitions > 0, partitions: partitions, cache: map[int64]batch.Record{},
		source: &source{kind: topology.Hold, topic: topic, partition: id, groups: p.source.groups},
	}, nil
}

func (p *partition) startHold(h *holdState, now instant) {
	if p.hold = h; h == nil {
		return
	}
	if h.Keys() == 0 { // it may have been loaded with a count that is out of date
		h.partitions = max(h.partitions, p.e.strict.partitions)
	}
	p.countHold()
	for q := range h.All() {
		p.takeUp(q, now)
	}
}

func (p *partition) dropHold() {
	if p.hold != nil {
		p.hold.Index = &hold.Index{}
		p.emptyCache()
		p.countHold()
	}
}

// describe adds the blocked keys to a commit's metadata.
func (h *holdState) describe(state *progress.Progress) {
	if h == nil {
		return
	}
	state.Partitions, state.BlockedKeys, state.HeldRecords = h.partitions, h.Keys(), h.Len()
	state.BlockedSince = h.Since()
}
