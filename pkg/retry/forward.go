package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/pkg/internal/produce"
	"github.com/reprise-kafka/reprise/topology"
)

const repairEvery = 5 * time.Second

// ticket follows a write until it is acknowledged.
type ticket struct {
	task    *task      // finished by the acknowledgement; nil for Consumer.Forward
	part    *partition // the task's
	record  record     // for Consumer.Forward, which has no task to find it in
	event   Event      // announced by the acknowledgement, if it has an outcome
	text    string     // of the event's error
	origin  envelope.Origin
	then    func(offset int64, now instant)
	bytes   int
	stalled bool
}

func (e *pipeline) newProducer() *produce.Producer[*ticket] {
	holdTopics := map[string]bool{}
	for _, topic := range e.cfg.Route.HoldTopics() {
		holdTopics[topic] = true
	}
	return produce.New(e.client, produce.Options[*ticket]{
		Acked: e.acknowledged, Stalled: e.stalled, Shed: envelope.Shed,
		Ordered: func(topic string) bool { return holdTopics[topic] },
	})
}

// forward stores a failed record in its next topic. The task stays open until that is acknowledged.
func (t *task) forward(f *failure, now instant) {
	e := t.part.e
	tk := new(f.ticket())
	if f.outcome != DeadLettered && t.waitsInHold() {
		t.block(tk, f, now)
		return
	}
	t.send(f.topic, f.forward, tk)
	switch {
	case t.held:
		tk.then = func(_ int64, now instant) { t.unhold(Event{}, now) }
	case e.cfg.Order != Strict: // under Strict a record is settled only once it is stored
		t.leave(now)
	}
}

// move sends a record that is due too late for its tier to one that suits it, with no call.
func (t *task) move(now instant) {
	e, same := t.part.e, t.record.envelope()
	same.Due = t.due.dueMillis()
	t.send(e.policy.tierFor(t.due.sub(now)), t.record.rewrap(&e.scratch, t.record.headers(), &same, envelope.Retry, now), &ticket{})
	t.leave(now)
}

// send writes r to the partition of topic that has the number of t's.
func (t *task) send(topic string, r batch.Record, tk *ticket) {
	p := t.part
	tk.task, tk.part, tk.bytes = t, p, len(r.Key)+len(r.Value)+len(r.Headers.Bytes)+taskOverhead
	p.forwards++
	p.forwardBytes += tk.bytes
	p.e.unacknowledged += tk.bytes
	p.charge(tk.bytes)
	t.weigh(false)
	p.e.producer.Send(topic, p.source.partition, r, tk)
	if !t.held && (p.e.cfg.OnEvent == nil || tk.event.Outcome == "") { // the producer has its own copy
		p.release(t.record.chunk)
		t.record = record{}
	}
}

func (e *pipeline) acknowledged(tickets []*ticket, firstOffset int64) {
	now := e.lock()
	defer e.unlock(now)
	for i, tk := range tickets {
		p := tk.part
		if p != nil {
			if p.state == dropped {
				continue
			}
			tk.record = tk.task.record
			p.acknowledged(tk)
		}
		e.announce(tk, now)
		if tk.then != nil {
			tk.then(firstOffset+int64(i), now)
		} else {
			tk.task.finish(now)
		}
	}
	e.unthrottle()
}

func (p *partition) acknowledged(tk *ticket) {
	p.forwards--
	p.forwardBytes -= tk.bytes
	p.e.unacknowledged -= tk.bytes
	p.charge(-tk.bytes)
	if tk.stalled {
		p.e.stalledBytes -= tk.bytes
		if p.stalled -= tk.bytes; p.stalled == 0 {
			p.resolve(ProblemForward)
		}
	}
	if outcome := tk.event.Outcome; outcome != "" && outcome != Succeeded {
		p.stage.stats.Outcomes[outcome]++
	}
	if p.state == draining {
		p.e.settled.Broadcast()
	}
}

// announce tells of an outcome that has just become durable.
func (e *pipeline) announce(tk *ticket, now instant) {
	if tk.event.Outcome == DeadLettered {
		e.deadLetters[tk.event.Reason]++
		e.logDeadLetter(tk, now)
	}
	if tk.event.Outcome != "" && e.cfg.OnEvent != nil {
		e.afterUnlock(func() { e.emit(tk.event, tk.record) })
	}
}

func (e *pipeline) emit(event Event, r record) {
	defer func() {
		if v := recover(); v != nil && e.journal.attempts.admit(clock()) {
			e.log.Error().Err(newPanicError(fmt.Sprint(v))).Msg("OnEvent panicked")
		}
	}()
	if event.Message = new(r.message()); event.Attempt == 0 {
		event.Attempt = event.Message.Attempt()
	}
	e.cfg.OnEvent(event)
}

// throttle stops the cursor while forwards fill their part of the memory. Each partition may still have a small share,
// so that one whose forwards are slow or stuck holds only itself.
func (p *partition) throttle() bool {
	e := p.e
	share := e.budget.forwards / 4 / len(p.lane.partitions)
	if !e.forwardsFull() || p.forwardBytes <= share && e.unacknowledged-e.stalledBytes < e.budget.forwards/2*3 {
		return false
	}
	if !p.throttled {
		p.throttled = true
		p.e.throttled = append(p.e.throttled, p)
	}
	return true
}

func (e *pipeline) forwardsFull() bool { return e.unacknowledged > e.budget.forwards }

// unthrottle has the throttled partitions ask again.
func (e *pipeline) unthrottle() {
	for _, p := range e.throttled {
		p.throttled = false
		p.offer()
	}
	e.throttled = nil
}

func (e *pipeline) stalled(tickets []*ticket, topic string, err error) {
	now := e.lock()
	defer e.unlock(now)
	e.forwardErrors++
	cause, fix := fmt.Sprintf("cannot write to %s: %v", topic, err), forwardFix(topic, err)
	reported := map[*partition]bool{}
	for _, tk := range tickets {
		p := tk.part
		if p == nil {
			e.handOffStalled(tk, cause, fix, patienceFor(err), now)
			continue
		}
		if p.state == dropped {
			continue
		}
		if !tk.stalled {
			tk.stalled = true
			p.stalled += tk.bytes
			e.stalledBytes += tk.bytes
		}
		if !reported[p] {
			reported[p] = true
			p.report(ProblemForward, tk.task.offset, cause, fix, patienceFor(err), now)
		}
	}
	e.unthrottle()
	if errors.Is(err, kafka.UnknownTopicOrPartition) {
		e.repair(now)
	}
}

func forwardFix(topic string, err error) string {
	switch {
	case errors.Is(err, kafka.MessageSizeTooLarge), errors.Is(err, kafka.RecordListTooLarge):
		return "raise max.message.bytes of " + topic
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		return "allow this principal to write to " + topic
	case errors.Is(err, kafka.UnknownTopicOrPartition):
		return "create " + topic + ", for example with reprise apply"
	case errors.Is(err, kafka.NotEnoughReplicas), errors.Is(err, kafka.NotEnoughReplicasAfterAppend):
		return "bring the replicas of " + topic + " back in sync"
	}
	return "check the brokers and the settings of " + topic + "; the write is repeated until it succeeds"
}

// repair creates the route's topics again, in case one was deleted.
func (e *pipeline) repair(now instant) {
	if now < e.repairAt || e.stopping {
		return
	}
	e.repairAt = now.add(repairEvery)
	e.background.Go(func() {
		ctx, cancel := context.WithTimeout(e.ctx, 30*time.Second)
		defer cancel()
		route, options := e.cfg.Topology()
		route.Partitions = 0 // a main topic that somebody deleted stays deleted
		if _, _, err := topology.Provision(ctx, e.cfg.Cluster, route, options); err != nil {
			e.log.Debug().Err(err).Msg("cannot create the missing topics")
		}
	})
}
