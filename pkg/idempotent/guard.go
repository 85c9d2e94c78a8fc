package idempotent

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// ErrClaimed is the cause of the [retry.Postpone] that a message gets while
// another delivery holds the lease on its event.
var ErrClaimed = errors.New("idempotent: another delivery is handling this event")

var (
	errForeign = errors.New("idempotent: the handler's BatchError names a message that was not in its batch")
	errFull    = errors.New("idempotent: the memory store is full of running calls; raise its capacity")
	errNested  = errors.New("idempotent: the handler is wrapped twice by one store; use InTx or Lease, not both (Key works under either)")
)

// store keeps a claim for each event. Each call is atomic for each event, and
// its events are distinct.
type store interface {
	// claim takes the events that are free or expired, and extends the owner's
	// unfinished claims. It returns who now holds each event, in order.
	claim(ctx context.Context, events []event, owner int64, lease time.Duration) ([]claim, error)
	// finish marks the events done, whoever holds them.
	finish(ctx context.Context, events []event, owner int64, lifetime time.Duration) error
	// release frees the owner's unfinished claims.
	release(ctx context.Context, events []event, owner int64) error
}

type claim struct {
	owner int64
	done  bool
	left  time.Duration // until it expires
}

// lookAgain is the longest wait for another delivery, which most often ends long
// before its lease does.
const lookAgain = time.Second

// noOwner holds an event that the store has no room for.
const noOwner = -1

// newOwner tells one try's claims from those of all others.
func newOwner() int64 { return rand.Int64() } //nolint:gosec // unique, not secret

// delivery is one message of a call, and what became of it.
type delivery struct {
	event
	message *retry.Message
	twin    *delivery // the batch's next message for the same event

	err       error
	ownFault  bool // err is about this message, so its twin may fare better
	duplicate bool
}

// guard is what both stores share: from messages to events, and back to results.
type guard struct {
	cfg   Config
	store store
}

// strategy gives each delivery its outcome. No two of them share an event.
type strategy func(context.Context, []*delivery, retry.BatchHandler)

func (g *guard) wrap(run strategy, h retry.Handler) retry.Handler {
	one := func(ctx context.Context, messages []*retry.Message) error {
		return retry.BatchError{messages[0]: h(ctx, messages[0])}
	}
	return func(ctx context.Context, m *retry.Message) error {
		return g.deliver(ctx, []*retry.Message{m}, run, one)[m]
	}
}

func (g *guard) wrapBatch(run strategy, h retry.BatchHandler) retry.BatchHandler {
	return func(ctx context.Context, messages []*retry.Message) error {
		if failed := g.deliver(ctx, messages, run, h); len(failed) > 0 {
			return failed
		}
		return nil
	}
}

func (g *guard) deliver(ctx context.Context, messages []*retry.Message, run strategy, h retry.BatchHandler) retry.BatchError {
	deliveries := make([]delivery, len(messages))
	keys := make(map[*retry.Message]string, len(messages))
	latest := make(map[string]*delivery, len(messages))
	var round []*delivery
	for i, m := range messages {
		d := &deliveries[i]
		d.message = m
		if d.event, d.err = g.identify(ctx, m); d.err != nil {
			continue
		}
		if earlier := latest[d.key]; earlier != nil {
			earlier.twin = d
		} else {
			round = append(round, d)
		}
		keys[m], latest[d.key] = d.key, d
	}

	ctx = context.WithValue(context.WithValue(ctx, keysInContext{}, keys), g, true)
	for len(round) > 0 {
		run(ctx, round, h)
		round = nextRound(round)
	}

	failed := retry.BatchError{}
	for _, d := range deliveries {
		if d.err != nil {
			failed[d.message] = d.err
		} else if d.duplicate {
			g.report(d)
		}
	}
	return failed
}

func (g *guard) identify(ctx context.Context, m *retry.Message) (event, error) {
	if ctx.Value(g) != nil {
		return event{}, errNested // the inner wrapper would wait for the outer one's claim
	}
	id, err := g.cfg.ID(m)
	if err != nil {
		return event{}, err
	}
	if id == "" {
		return event{}, noID("Config.ID returned an empty string")
	}
	topic := m.Origin().Topic
	if m.Failure().Reason != "" {
		// A dead-letter handler's success must not make the replay a duplicate.
		topic = m.Position().Topic
	}
	return newEvent(cmp.Or(g.cfg.Group, m.FirstGroup()), topic, id), nil
}

func (g *guard) report(d delivery) {
	g.cfg.Logger.Debug().Str("group", d.group).Str("topic", d.topic).Str("event_key", d.key).Msg("skipped a duplicate")
	if g.cfg.OnDuplicate != nil {
		g.cfg.OnDuplicate(d.message)
	}
}

// nextRound returns the twins that still deserve a call, and settles the rest.
func nextRound(round []*delivery) []*delivery {
	var next []*delivery
	for _, d := range round {
		if d.twin != nil && d.err != nil && d.ownFault {
			next = append(next, d.twin)
			continue
		}
		for twin := d.twin; twin != nil; twin = twin.twin {
			twin.err, twin.duplicate = d.err, d.err == nil
		}
	}
	return next
}

// admit returns the deliveries whose events the owner won, and settles the rest.
func admit(deliveries []*delivery, claims []claim, owner int64) []*delivery {
	var won []*delivery
	for i, d := range deliveries {
		d.err, d.ownFault, d.duplicate = nil, false, false
		switch c := claims[i]; {
		case c.owner == owner:
			won = append(won, d)
		case c.owner == noOwner:
			d.err = retry.Postpone(0, errFull)
		case c.done:
			d.duplicate = true
		default:
			d.err = retry.Postpone(min(c.left, lookAgain), ErrClaimed)
		}
	}
	return won
}

// call runs the handler and records a result for each delivery.
func call(ctx context.Context, deliveries []*delivery, h retry.BatchHandler) {
	messages := make([]*retry.Message, len(deliveries))
	for i, d := range deliveries {
		messages[i] = d.message
	}
	err := h(ctx, messages)

	failed, perMessage := err.(retry.BatchError) //nolint:errorlint // wrapped, it fails the whole batch
	if !perMessage {
		failAll(deliveries, err)
		return
	}
	known := 0
	for _, d := range deliveries {
		err, listed := failed[d.message]
		if d.err, d.ownFault = err, err != nil; listed {
			known++
		}
	}
	if known != len(failed) {
		failAll(deliveries, errForeign)
	}
}

// failAll gives err to each delivery that is not known to be a duplicate.
func failAll(deliveries []*delivery, err error) {
	for _, d := range deliveries {
		if !d.duplicate {
			d.err, d.ownFault = err, false
		}
	}
}

// storeFailure marks the store's error as an outage, since no message is to
// blame for it, unless the call has simply run out of time.
func storeFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	return retry.Down(err)
}

func eventsOf(deliveries []*delivery) []event {
	events := make([]event, len(deliveries))
	for i, d := range deliveries {
		events[i] = d.event
	}
	return events
}
