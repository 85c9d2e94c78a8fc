package retry

import (
	"math"
	"time"
)

// mayDispatch reports whether a call may start now. If only time stands in the way, it sets the timer.
func (e *pipeline) mayDispatch(now instant) bool {
	if e.paused || e.stopping || e.running() >= e.gate.Limit() {
		return false
	}
	if probeAt := instant(e.gate.ProbeAt()); e.gate.Shut() && probeAt > now {
		e.recheck(probeAt)
		return false
	}
	if e.limiter != nil {
		if lack := float64(e.width) - e.limiter.TokensAt(now.time()); lack > 0 {
			e.recheck(now.add(time.Duration(math.Ceil(min(lack/e.cfg.RateLimit, 3600) * 1e9))))
			return false
		}
	}
	return true
}

func (e *pipeline) running() int { return e.lanes[mainLane].running + e.lanes[retryLane].running }

// hasWork reports whether a worker might find something to do.
func (e *pipeline) hasWork(now instant) bool {
	for _, l := range e.lanes {
		if e.mayRun(l) && (l.tasks.Len() > 0 || l.cursors.Len() > 0 || e.formed(l, now)) {
			return true
		}
	}
	return e.suspended.Len() > 0
}

// mayRun keeps retries to half of the slots while the main topic has records in memory or on their way.
func (e *pipeline) mayRun(l *lane) bool {
	main := e.lanes[mainLane]
	return l == main || main.used == 0 || l.running < max(1, e.cfg.Concurrency/2)
}

// claim makes an empty run the next one, and reports whether there is any. The lanes take turns.
func (e *pipeline) claim(r *run, now instant) bool {
	if !e.mayDispatch(now) {
		return false
	}
	// Probes alternate between new records, since one that is bad would never get through, and those held back.
	if e.gate.Shut() && e.probes%2 == 1 {
		e.resumeOne(now)
	}
	for {
		for range e.lanes {
			l := e.lanes[e.turn]
			e.turn = 1 - e.turn
			if e.mayRun(l) && e.gather(r, l, now) {
				e.begin(r, l, now)
				return true
			}
		}
		if !e.resumeOne(now) {
			return false
		}
	}
}

// gather fills r from a lane's tasks and cursors, and reports whether they had enough.
func (e *pipeline) gather(r *run, l *lane, now instant) bool {
	for len(l.forming) < e.width {
		if l.tasks.Len() > 0 {
			e.form(l, l.tasks.Pop(), now)
			continue
		}
		if l.cursors.Len() == 0 {
			break
		}
		p := l.cursors.Pop()
		p.offered = false
		if !p.cursorOpen(now) {
			continue
		}
		if n := e.streakLength(p, now); n > 0 && len(l.forming) == 0 {
			r.startStreak(p, n, now)
			return true
		}
		p.take(now)
		p.offer()
	}
	if !e.formed(l, now) {
		return false
	}
	for _, t := range l.forming {
		if t.line != nil {
			t.line.forming = false
		}
		if t.part.state == active {
			r.track(t)
		}
	}
	clear(l.forming)
	l.forming = l.forming[:0]
	return len(r.tasks) > 0
}

// form adds a task to the lane's next call.
func (e *pipeline) form(l *lane, t *task, now instant) {
	if t.part.state != active {
		return
	}
	if len(l.forming) == 0 {
		l.formingAt, l.urgent = now, false
	}
	l.forming = append(l.forming, t)
	if t.line != nil && e.width > 1 {
		t.line.forming = true
		e.joinBatch(l, t.line, now)
	}
}

// joinBatch moves those who wait in a line into the batch that has their key.
func (e *pipeline) joinBatch(l *lane, from *line, now instant) {
	if !e.keysShareCalls() {
		l.urgent = l.urgent || from.waiting.Len() > 0
		return
	}
	for len(l.forming) < e.width && from.waiting.Len() > 0 && from.waiting.Front().due <= now {
		t := from.waiting.Pop()
		t.line = from
		from.holders++
		l.forming = append(l.forming, t)
	}
}

// keysShareCalls reports whether a call may have several records of one key. It may not where one of them that fails
// must stay ahead of the others.
func (e *pipeline) keysShareCalls() bool {
	return e.cfg.Order == ByPartition || e.cfg.Order == ByKey && len(e.cfg.Route.InPlace) == 0 && e.strict.topic == ""
}

// formed reports whether the lane's next call is full, cannot grow, or has waited long enough. If not yet, it sets the timer.
func (e *pipeline) formed(l *lane, now instant) bool {
	if len(l.forming) == 0 {
		return false
	}
	if until := l.formingAt.add(e.cfg.Batch.Wait); len(l.forming) < e.width && until > now && !l.urgent && !l.starved {
		e.recheck(until)
		return false
	}
	return true
}

// streakLength returns how many records from p's cursor on should run as a streak, or 0.
func (e *pipeline) streakLength(p *partition, now instant) int {
	metered := e.limiter != nil || e.gate.Shut() || e.gate.Limit() < e.cfg.Concurrency
	if p.stride < 2 || metered || e.width > 1 && !e.keysShareCalls() {
		return 0
	}
	n := p.clearAhead(max(p.stride, e.width), now)
	// A short batch is worth its call only at the end of a chunk that has more behind it.
	if p.cursor+n < p.chunks[0].Len() || len(p.chunks) == 1 && !p.fetching.behind {
		n -= n % e.width
	}
	if n < 2 {
		return 0
	}
	return n
}

// begin gives r a slot of the lane.
func (e *pipeline) begin(r *run, l *lane, now instant) {
	if e.gate.Shut() {
		e.probes++
	}
	if e.limiter != nil {
		e.limiter.ReserveN(now.time(), len(r.tasks))
	}
	r.lane, r.startedAt = l, now
	r.start = e.gate.Begin(int64(now), len(r.tasks)+r.to-r.from)
	l.running++
}
