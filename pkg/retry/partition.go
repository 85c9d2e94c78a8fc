package retry

import (
	"context"
	"slices"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// partition is one spell of owning a partition. Its records are, in offset order: finished or open (past the cursor,
// as tasks), buffered (from the cursor on, in chunks), and unread (from position on).
type partition struct {
	e      *pipeline
	stage  *stage
	lane   *lane
	source *source
	state  partitionState
	ctx    context.Context // ends when it is dropped
	cancel context.CancelFunc

	open    taskList
	lines   map[lineKey]*line
	running int // tasks in a call

	chunks      []*chunk
	cursor      int  // in chunks[0]
	offered     bool // it is in its lane's cursors
	streak      *run // has the cursor to itself
	stride      int  // how many records the next streak may take
	pausedUntil instant
	firstSeen   sighting

	topicID  wire.TopicID
	position int64
	fetching fetchState

	used, taskBytes int   // its parts of its lane's
	sparse          bool  // some chunk is
	crowded         bool  // it is in its lane's list
	seenAt          int64 // the frontier when eviction was last considered

	forwards, forwardBytes int // not yet acknowledged
	stalled                int // bytes of those that have failed a try
	throttled              bool

	inherited   []progress.Range // finished by an earlier owner
	committed   wire.Commit
	unannounced []span // succeeded, for OnEvent after the next commit

	hold     *holdState // nil unless the route has a hold topic
	troubles troubles
	overdue  *trouble // of one of its calls
}

type partitionState int

const (
	opening  partitionState = iota // its offsets are being looked up
	active                         // it is fetched and dispatched
	draining                       // running calls and forwards finish, and nothing starts
	dropped                        // it is no longer ours
)

// span is some neighbouring records of a chunk.
type span struct {
	chunk    *chunk
	from, to int
}

// frontier returns the offset below which every record is finished or open.
func (p *partition) frontier() int64 {
	if len(p.chunks) == 0 {
		return p.position
	}
	return p.chunks[0].Offset(p.cursor)
}

// watermark returns the offset below which every record is finished.
func (p *partition) watermark() int64 {
	if p.open.first != nil {
		return p.open.first.offset
	}
	return p.frontier()
}

// finished returns the offsets beyond the watermark that need not be handled again.
func (p *partition) finished() []progress.Range {
	var done []progress.Range
	frontier := p.frontier()
	for t := range p.open.all() {
		end := frontier
		if t.next != nil {
			end = t.next.offset
		}
		if t.offset+1 < end {
			done = append(done, progress.Range{From: t.offset + 1, To: end})
		}
	}
	for _, r := range p.inherited {
		r.From = max(r.From, frontier)
		switch last := len(done) - 1; {
		case r.From >= r.To:
		case last >= 0 && done[last].To == r.From:
			done[last].To = r.To
		default:
			done = append(done, r)
		}
	}
	return done
}

// stop starts no more calls or fetches.
func (p *partition) stop(now instant) {
	if p.state == opening {
		p.drop(now)
	}
	if p.state != active {
		return
	}
	p.state = draining
	if p.streak != nil {
		p.streak.split(now)
	}
}

// drop forgets the partition. A call that is still running is cancelled and keeps its key, even against a later spell.
func (p *partition) drop(now instant) {
	if p.state == dropped {
		return
	}
	e := p.e
	if p.streak != nil {
		p.streak.split(now)
	}
	p.interrupt(now)
	p.dropHold()
	p.charge(-p.used)
	p.lane.taskBytes -= p.taskBytes
	p.lane.uncrowd()
	p.state, p.chunks, p.unannounced = dropped, nil, nil
	p.cancel()
	e.unacknowledged -= p.forwardBytes
	e.stalledBytes -= p.stalled
	e.unthrottle()
	p.abandonLines()

	p.lane.partitions = slices.DeleteFunc(p.lane.partitions, func(other *partition) bool { return other == p })
	p.lane.replan = true
	e.feedStarved()
	if p.stage.partitions[p.source.partition] == p {
		delete(p.stage.partitions, p.source.partition)
	}
	e.settled.Broadcast()
}

// interrupt cancels the calls that have a record of p.
func (p *partition) interrupt(now instant) {
	if p.running == 0 {
		return
	}
	for r := range p.e.runs {
		if slices.ContainsFunc(r.tasks, func(t *task) bool { return t.part == p }) {
			r.interruptedAt = earliest(r.interruptedAt, now)
			r.ctx.Load().end()
		}
	}
}

// sweep takes what dropped partitions left behind out of the pipeline's queues.
func (e *pipeline) sweep() {
	stale := func(t *task) bool { return t.part.state == dropped }
	e.alarms.Remove(func(a alarm) bool { return a.part != nil && a.part.state == dropped })
	e.suspended.Remove(stale)
	for _, l := range e.lanes {
		l.tasks.Remove(stale)
		l.forming = slices.DeleteFunc(l.forming, stale)
	}
	if producer := e.producer; producer != nil {
		producer.Drop(func(t *ticket) bool { return t.part != nil && t.part.ctx.Err() != nil })
	}
}
