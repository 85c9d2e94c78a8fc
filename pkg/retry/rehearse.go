package retry

import (
	"cmp"
	"context"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/topology"
)

// longestRehearsal bounds the calls for a record that is postponed for ever.
const longestRehearsal = 10_000

// Rehearse takes m through the handler and the route's real decisions, with no broker and no waiting, and returns the
// outcome of each call. It ends when m succeeds or is dead-lettered, when ctx ends, after 10,000 calls, or with
// [Interrupted] at the first [Down]. It calls neither OnEvent nor the dead-letter handler. Package retrytest wraps it.
func (c *Consumer) Rehearse(ctx context.Context, m kafka.Message) []Event {
	live := c.records
	e := &pipeline{cfg: live.cfg, policy: live.policy, handler: live.handler, batches: live.batches, values: ctx}
	m.Topic = cmp.Or(m.Topic, e.cfg.Route.Topic)
	in := input{record: recordOf(m, e.cfg.Route)}
	var events []Event
	w := &worker{e: e}
	for len(events) < longestRehearsal && ctx.Err() == nil {
		w.run.inputs = []input{in}
		w.run.ctx.Store(e.newContext())
		w.execute()
		w.conclude()
		message := new(in.record.message())
		if len(w.failures) == 0 || w.failures[0].err == nil {
			return append(events, Event{Outcome: Succeeded, Message: message, Attempt: message.Attempt()})
		}
		f := &w.failures[0]
		if f.mark == markDown {
			f.verdict = verdict{outcome: Interrupted}
		}
		event := f.event()
		event.Message = message
		if events = append(events, event); f.outcome == DeadLettered || f.outcome == Interrupted {
			break
		}
		in = rehearsalAfter(in, f)
		w.skipped += f.wait
	}
	return events
}

// rehearsalAfter returns a failed record as its next call would see it.
func rehearsalAfter(in input, f *failure) input {
	if f.outcome == RetriedInPlace {
		return input{in.record, f.history(in.history)}
	}
	from := *in.record.chunk.source
	from.kind, from.topic = topology.Retry, f.topic
	return input{record: lone(&from, f.forward)}
}
