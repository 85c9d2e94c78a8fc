package retry

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/gate"
)

const (
	// quickCall is the time per record below which handing records between goroutines costs more than it gains.
	quickCall = 3 * time.Microsecond
	// longestStreak bounds a streak's records.
	longestStreak = 1024
	// watchEvery is how long a streak may stay in one call before the records behind it are given to other workers.
	watchEvery = time.Millisecond

	// fewRecords in a chunk are not worth copying out of it.
	fewRecords = 8

	wasSplit = -1
)

// run is a worker's turn in a slot: either one call, whose records are tasks, or a streak.
//
// A streak is a series of calls over neighbouring records of one partition, and is how a quick handler avoids all
// bookkeeping. It has the partition's cursor to itself, which keeps its records in order, and publishes its progress
// in one atomic. When a call takes long, or fails in a way that must hold its key, the streak is split: that call's
// records become tasks, and the cursor is free again from there.
type run struct {
	lane      *lane
	start     gate.Start
	startedAt instant

	tasks         []*task
	inputs        []input // of a run that began with tasks: what the worker may read without the lock
	interruptedAt instant
	overdue       *trouble // once it ignores its context

	part    *partition
	span                            // the streak's records; no chunk if it is no streak
	at      atomic.Int64            // the first record of the call in progress, or wasSplit
	posts   bool                    // it may go on after a failure
	posted  atomic.Pointer[posting] // the latest
	watched int64                   // at, when last looked at

	ctx atomic.Pointer[callContext]

	// The usual run needs no more room than this.
	oneTask  [1]*task
	oneInput [1]input
}

// posting is a failure that a streak has passed. It is forwarded when the streak ends.
type posting struct {
	index   int
	forward batch.Record
	before  *posting
	task    task
	ticket  ticket
}

// input is a record as it went into a call.
type input struct {
	record record
	history
}

// track adds a task that has its key to the call.
func (r *run) track(t *task) {
	if r.tasks == nil {
		r.tasks = r.oneTask[:0]
	}
	r.tasks = append(r.tasks, t)
	t.part.running++
	t.calling = true
	t.weigh(false)
	if t.line != nil {
		t.line.calling = true
	}
	if r.chunk == nil {
		if l := t.part.lane; l.used > l.limit/2 && t.part.stride < 2 && t.record.chunk.Len() > fewRecords {
			t.detach() // a slow call would pin the whole chunk
		}
		if r.inputs == nil {
			r.inputs = r.oneInput[:0]
		}
		r.inputs = append(r.inputs, input{t.record, t.history})
	}
}

func (r *run) startStreak(p *partition, n int, now instant) {
	e := p.e
	r.part, r.span, r.watched = p, span{p.chunks[0], p.cursor, p.cursor + n}, wasSplit
	r.posts = !e.cfg.Breaker && p.hold == nil && !e.forwardsFull()
	r.at.Store(int64(p.cursor))
	p.streak, e.streaks = r, append(e.streaks, r)
	if e.watchAt == 0 {
		e.watchAt = now.add(watchEvery)
	}
}

// split ends a streak. The records of the call in progress become tasks.
func (r *run) split(now instant) {
	p, e := r.part, r.part.e
	at := int(r.at.Swap(wasSplit))
	end := min(at+e.width, r.to)
	anySucceeded := r.settleBefore(at, now)
	if at < end {
		r.ctx.Load().begin(uptime())
	}
	for i := at; i < end; i++ {
		t := e.spareTask.take()
		p.openTask(t, i)
		t.seize(t.openLine())
		r.track(t)
	}
	p.streak, p.stride = nil, 1
	e.streaks = slices.DeleteFunc(e.streaks, func(other *run) bool { return other == r })
	p.advance(end)
	p.offer()
	if r.start.Call += gate.Call(at - r.from); anySucceeded {
		e.callSucceeded(r.start.Call-1, now)
	}
}

// settleBefore forwards the streak's failures before an index, and counts the rest as successes.
func (r *run) settleBefore(at int, now instant) (anySucceeded bool) {
	p, stats := r.part, &r.part.stage.stats
	if at == r.from {
		return false
	}
	stats.Duration.observe(min(now.sub(r.startedAt)/time.Duration(at-r.from), watchEvery), at-r.from)
	for i := r.from; r.chunk.due != nil && i < at; i++ {
		stats.Lateness.observe(r.startedAt.sub(r.chunk.due[i]), 1)
	}
	failed := p.e.postings[:0]
	for f := r.posted.Load(); f != nil; f = f.before {
		if f.index < at { // the worker may have posted the call in progress, and then settles it itself
			failed = append(failed, f)
		}
	}
	from := r.from
	for _, f := range slices.Backward(failed) {
		p.succeeded(span{r.chunk, from, f.index})
		from = f.index + 1
		p.openTask(&f.task, f.index)
		f.task.send(f.ticket.event.To, f.forward, &f.ticket)
		f.forward, f.before = batch.Record{}, nil // a forward that is stuck must not pin them
	}
	p.succeeded(span{r.chunk, from, at})
	clear(failed)
	p.e.postings = failed
	return len(failed) < at-r.from
}

// watchStreaks splits the streaks that are stuck in a call or no longer quick.
func (e *pipeline) watchStreaks(now instant) {
	for _, r := range slices.Clone(e.streaks) {
		at := r.at.Load()
		if at == r.watched || now.sub(r.startedAt) > watchEvery+quickCall*time.Duration(r.to-r.from) {
			r.split(now)
		}
		r.watched = at
	}
	if e.watchAt = 0; len(e.streaks) > 0 {
		e.watchAt = now.add(watchEvery)
	}
}

func (e *pipeline) splitStreaks(now instant) {
	for len(e.streaks) > 0 {
		e.streaks[0].split(now)
	}
}

// pace sets the length of p's next streak from how long the handler took for n records.
func (p *partition) pace(n int, took time.Duration) {
	p.stride = 1
	if took <= quickCall*time.Duration(n) {
		p.stride = min(2*n, longestStreak)
	}
}
