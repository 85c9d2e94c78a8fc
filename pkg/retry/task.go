package retry

import (
	"hash/maphash"
	"iter"

	"github.com/reprise-kafka/reprise/pkg/internal/gate"
	"github.com/reprise-kafka/reprise/pkg/internal/hold"
	"github.com/reprise-kafka/reprise/pkg/internal/queue"
)

// taskOverhead is about what a task and its line cost in memory.
const taskOverhead = 256

// task is an unfinished record that is tracked by itself: it waits for its key, its due time or a slot, is in a call,
// or is being forwarded. Records that succeed in a streak never become tasks.
type task struct {
	part       *partition
	record     record
	offset     int64
	prev, next *task // in its partition's open list
	line       *line // while it has its key
	bytes      int   // see weigh
	calling    bool

	due     instant // no call before
	leaveAt instant // if it is not due by then, it moves to another tier
	history
	suspicion gate.Suspicion

	held  bool // it comes from the hold topic, and is not in the open list
	entry hold.ID
}

// line orders the tasks of one key, or of the whole partition under ByPartition. It exists while a task has the key.
type line struct {
	key     lineKey
	holders int  // more than one only in a batch
	forming bool // the holders are in a batch that can still grow
	calling bool
	waiting queue.FIFO[*task]
}

// openTask makes t the task of record i of the cursor's chunk.
func (p *partition) openTask(t *task, i int) {
	c := p.chunks[0]
	t.part, t.record, t.offset = p, record{c, i}, c.Offset(i)
	if c.due != nil {
		t.due = c.due[i]
	}
	c.refs++
	p.charge(taskOverhead)
	t.weigh(true)
	p.open.push(t)
}

// lineKey is a hash of a record's key. Two keys that share one are merely kept in order with each other.
type lineKey uint64

const wholePartition lineKey = 0

var lineSeed = maphash.MakeSeed()

// lineKey returns the key of r's line. Records without one are in no line.
func (p *partition) lineKey(r record) (key lineKey, ok bool) {
	if p.e.cfg.Order == ByPartition {
		return wholePartition, true
	}
	bytes := r.key()
	if bytes == nil {
		return 0, false
	}
	return lineKey(maphash.Bytes(lineSeed, bytes)), true
}

func (p *partition) lineOf(r record) *line {
	if key, ok := p.lineKey(r); ok {
		return p.lines[key]
	}
	return nil
}

// openLine returns the line of t's key, which is new if it has no holders, or nil.
func (t *task) openLine() *line {
	p := t.part
	key, ok := p.lineKey(t.record)
	if !ok {
		return nil
	}
	l := p.lines[key]
	if l == nil {
		l = p.e.spareLine.take()
		l.key, p.lines[key] = key, l
	}
	return l
}

// seize gives t the key of its line, if any, whether or not others of its batch have it.
func (t *task) seize(l *line) {
	if t.line = l; l != nil {
		l.holders++
	}
}

// enter puts a new task at the end of its key's line.
func (t *task) enter(now instant) {
	if t.follow(now) {
		return
	}
	l := t.openLine()
	if l == nil || l.holders == 0 {
		t.seize(l)
		t.schedule(now)
		return
	}
	l.waiting.Push(t)
	if l.forming {
		t.part.e.joinBatch(t.lane(), l, now)
	}
}

// schedule queues a task that has its key for a call, as soon as it is due.
func (t *task) schedule(now instant) {
	switch {
	case t.part.state != active:
	case t.due <= now:
		t.lane().tasks.Push(t)
	case t.leaveAt != 0 && t.leaveAt <= now:
		t.move(now)
	default:
		t.part.e.at(earliest(t.due, t.leaveAt), t.part, t.schedule)
	}
}

func (t *task) lane() *lane {
	if t.held {
		return t.part.e.lanes[retryLane]
	}
	return t.part.lane
}

// leave passes t's key on to the next in line.
func (t *task) leave(now instant) {
	l, p := t.line, t.part
	if l == nil {
		return
	}
	t.line = nil
	if l.holders--; l.holders > 0 {
		return
	}
	if l.waiting.Len() > 0 {
		next := l.waiting.Pop()
		next.line, l.holders = l, 1
		next.schedule(now)
		return
	}
	delete(p.lines, l.key)
	p.e.spareLine.keep(l)
	if owner := p.stage.partitions[p.source.partition]; owner != nil && p.e.cfg.Order == ByPartition {
		owner.offer()
	}
}

// again queues t for another call. Tasks of one batch must come last to first, so that they line up in order.
func (t *task) again(queue func()) {
	t.weigh(true)
	if l := t.line; l != nil && l.holders > 1 {
		l.holders--
		t.line = nil
		l.waiting.PushFront(t)
		return
	}
	queue()
}

// finish closes a task whose record needs nothing more from this partition.
func (t *task) finish(now instant) {
	p := t.part
	t.leave(now)
	if t.held {
		p.releaseHeld(t)
		return
	}
	p.open.remove(t)
	p.charge(-taskOverhead)
	t.weigh(false)
	if c := t.record.chunk; c != nil {
		p.release(c)
	}
	p.e.feedStarved()
	p.stage.commitSoon()
	p.offer()
}

// abandonLines frees the keys of a dropped partition, except those whose call is still running.
func (p *partition) abandonLines() {
	for key, l := range p.lines {
		l.waiting = queue.FIFO[*task]{}
		if !l.calling {
			delete(p.lines, key)
		}
	}
}

// taskList is in offset order.
type taskList struct {
	first, last *task
	len         int
}

func (l *taskList) push(t *task) {
	if t.prev = l.last; t.prev == nil {
		l.first = t
	} else {
		t.prev.next = t
	}
	l.last = t
	l.len++
}

func (l *taskList) remove(t *task) {
	if t.prev == nil {
		l.first = t.next
	} else {
		t.prev.next = t.next
	}
	if t.next == nil {
		l.last = t.prev
	} else {
		t.next.prev = t.prev
	}
	t.prev, t.next = nil, nil
	l.len--
}

func (l *taskList) all() iter.Seq[*task] {
	return func(yield func(*task) bool) {
		for t := l.first; t != nil && yield(t); {
			t = t.next
		}
	}
}

// spare keeps one object that nothing points to any more. A worker finishes one record and takes the next under one
// hold of the lock, so this saves it the allocation.
type spare[T any] struct{ kept *T }

func (s *spare[T]) keep(v *T) {
	var zero T
	*v, s.kept = zero, v
}

func (s *spare[T]) take() (v *T) {
	if v, s.kept = s.kept, nil; v == nil {
		return new(T)
	}
	return v
}
