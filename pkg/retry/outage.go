package retry

import (
	"slices"

	"github.com/reprise-kafka/reprise/pkg/internal/gate"
	"github.com/reprise-kafka/reprise/pkg/internal/hold"
)

// holdsBack tells the gate of a failure, and reports whether an outage is to blame rather than the record.
func (e *pipeline) holdsBack(t *task, f *failure, call gate.Start, now instant) bool {
	if e.cfg.Breaker {
		t.part.stride = 1 // the rest of a broken streak would look like calls that have not returned
	}
	var held bool
	switch {
	case e.policy.repeatForever:
	case f.mark == markDown:
		held = e.gate.Down(call, &t.suspicion, f.last.ErrorType == downType)
	case f.mark == markPostpone || f.reason == ReasonPermanent:
		e.gate.Rejected()
	case e.cfg.Breaker || e.gate.Shut():
		key := uint64(t.offset)<<20 + uint64(t.part.source.partition) // each keyless record counts as a key
		if k := f.record.key(); k != nil {
			key = uint64(hold.KeyOf(k))
		}
		failingSince := atMillis(max(f.last.FirstFailure, t.firstFailure))
		held = e.gate.Failed(call, &t.suspicion, key, int64(failingSince), f.timedOut)
	}
	if held && e.gate.Shut() {
		e.splitStreaks(now)
		e.turn = mainLane // a record that has never failed makes the best probe
		e.outage.raise(e, Problem{
			Kind: ProblemDependency, Topic: e.cfg.Route.Topic, Partition: -1, Offset: -1,
			Cause: "a dependency is down: " + f.text,
			Fix:   "bring it back; the route spends no attempts meanwhile, and resumes by itself",
		}, outagePatience, now)
	}
	e.followGate(now)
	return held
}

func (e *pipeline) callSucceeded(call gate.Call, now instant) {
	e.gate.Succeeded(int64(now), call)
	e.followGate(now)
}

// followGate ends the outage if the gate is open.
func (e *pipeline) followGate(now instant) {
	if e.outage.since == 0 || e.gate.Shut() {
		return
	}
	e.outage.clear(e)
	e.commitAll()
	e.probes = 0
	e.gate.Overlook(e.running())
	for e.resumeOne(now) {
	}
}

// suspend sets a task aside, with its key, until the gate opens or picks it as a probe.
func (e *pipeline) suspend(t *task, now instant) {
	if e.gate.Shut() {
		e.suspended.Push(t)
	} else {
		t.schedule(now)
	}
}

// resumeOne queues the task that has been suspended longest, and reports whether there was one.
func (e *pipeline) resumeOne(now instant) bool {
	if e.suspended.Len() == 0 {
		return false
	}
	t := e.suspended.Pop()
	t.schedule(now)
	e.turn = slices.Index(e.lanes[:], t.lane()) // if it stayed queued, it would take the next new record's probe
	return true
}

func (e *pipeline) flow() Flow {
	switch {
	case e.paused:
		return Paused
	case e.gate.Shut():
		return Holding
	case e.gate.Limit() < e.cfg.Concurrency && e.running() >= e.gate.Limit():
		return Recovering
	}
	return Flowing
}
