package retry

import (
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/gate"
)

// settle gives back the slot of the worker's run, and takes each record of its last call to its fate.
func (w *worker) settle(now instant) {
	e, r := w.e, &w.run
	r.lane.running--
	if r.overdue != nil {
		r.overdue.clear(e)
		r.tasks[0].part.stage.commitSoon()
	}
	each := w.took / time.Duration(w.handled)
	switch {
	case r.chunk == nil:
	case r.at.Load() == wasSplit: // the last call took nearly all of the time
		each = w.took / time.Duration(max(1, len(r.tasks)))
	default:
		r.split(now)
		r.part.pace(w.handled, w.took)
	}
	var repeats []func()
	for i, t := range r.tasks {
		p := t.part
		if p.running--; p.state != active {
			e.settled.Broadcast()
		}
		t.calling, p.sparse = false, p.sparse || t.record.chunk.sparse
		if t.line != nil {
			t.line.calling = false
		}
		if r.chunk == nil {
			p.pace(w.handled, w.took)
		}
		t.observe(r.startedAt, each)
		call := r.start
		call.Call += gate.Call(i)
		switch {
		case p.state == dropped:
			t.leave(now)
		case len(w.failures) == 0 || w.failures[i].err == nil:
			t.succeed(now)
			e.callSucceeded(call.Call, now)
		default:
			if repeat := t.fail(&w.failures[i], call, r.interruptedAt != 0, now); repeat != nil {
				repeats = append(repeats, func() { t.again(repeat) })
			}
		}
	}
	for _, repeat := range slices.Backward(repeats) {
		repeat()
	}
	*r = run{}
}

func (t *task) observe(called instant, took time.Duration) {
	stats := &t.part.stage.stats
	stats.Duration.observe(took, 1)
	if t.due != 0 && t.tries == 0 {
		stats.Lateness.observe(called.sub(t.due), 1)
	}
}

func (t *task) succeed(now instant) {
	p := t.part
	if t.tries > 0 && p.e.policy.repeatForever {
		p.resolve(ProblemDeadLetter)
	}
	if t.held {
		p.stage.stats.Outcomes[Succeeded]++
		t.unhold(Event{Outcome: Succeeded}, now)
		return
	}
	p.succeeded(span{t.record.chunk, t.record.index, t.record.index + 1})
	t.finish(now)
	p.e.spareTask.keep(t)
}

// succeeded counts records of p's own topic, and keeps them for OnEvent until they are committed.
func (p *partition) succeeded(s span) {
	if s.from == s.to {
		return
	}
	p.stage.stats.Outcomes[Succeeded] += uint64(s.to - s.from)
	p.stage.commitSoon()
	if p.e.cfg.OnEvent != nil {
		s.chunk.refs++
		p.unannounced = append(p.unannounced, s)
	}
}

// fail acts on a failed call. If the record is to be called again from memory, it returns what queues it.
func (t *task) fail(f *failure, call gate.Start, interrupted bool, now instant) (repeat func()) {
	p, e := t.part, t.part.e
	counts := p.stage.stats.Outcomes
	switch {
	case interrupted:
		counts[Interrupted]++
		return func() { t.schedule(now) }
	case e.holdsBack(t, f, call, now):
		counts[Interrupted]++
		return func() { e.suspend(t, now) }
	case f.outcome == RetriedInPlace:
		counts[RetriedInPlace]++
		t.history = f.history(t.history)
		t.due, t.leaveAt = f.at.add(f.wait), 0
		if e.policy.repeatForever {
			p.report(ProblemDeadLetter, t.offset, "the dead-letter handler failed: "+f.text,
				"mend the handler or what it calls, and the record is passed to it again", patience, now)
		}
		e.afterUnlock(e.attemptLine(f))
		return func() { t.schedule(now) }
	}
	e.afterUnlock(e.attemptLine(f))
	t.forward(f, now)
	return nil
}
