package retry_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// watchDeadLetters gives the route a dead-letter handler that reports each call, and then is h.
func (r *rig) watchDeadLetters(h retry.Handler) <-chan *retry.Message {
	seen := make(chan *retry.Message, 1000)
	r.cfg.DeadLetterHandler = func(ctx context.Context, m *retry.Message) error {
		seen <- m
		return h(ctx, m)
	}
	return seen
}

func TestTheDeadLetterHandlerGetsTheOriginAndTheFailure(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		recoverer       bool
		written, absent string
	}{
		"retry headers":     {false, "kafka_", "kafka_dlt-"},
		"recoverer headers": {true, "kafka_dlt-", "kafka_"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 2)
			r.cfg.RecovererHeaders = c.recoverer
			seen := r.watchDeadLetters(succeed)
			r.send(msgOn(1, "fine", "fine"), withHeader(msgOn(1, "k", "bad"), "trace", []byte("abc")))
			p := r.start(returning(map[string]error{"bad": fmt.Errorf("checking: %w", &fieldMissingError{"total"})}))

			m := receive(t, "the dead letter", seen)
			retried := p.awaitEvents(retry.Retried, 1)[0].Message
			equal(t, "record", fmt.Sprintf("%s %s %s %d", m.Key, m.Value, m.Header("trace"), len(m.Headers())), "k bad abc 1")
			equal(t, "origin", m.Origin(), retried.Origin())
			equal(t, "ID", m.ID(), retried.ID())
			equal(t, "position", m.Position().String(), r.dlt()+"-1@0")
			equal(t, "attempt", m.Attempt(), 2)
			equal(t, "failure", m.Failure(), retry.Failure{
				Error: "checking: total is missing", Type: "*retry_test.fieldMissingError",
				First: p.awaitEvents(retry.DeadLettered, 1)[0].Message.Failure().First, Reason: retry.ReasonExhausted,
			})

			letter := r.Await(r.dlt(), 1)[0]
			for suffix, want := range map[string][]byte{
				"original-topic": []byte(r.topic), "original-partition": int32Bytes(1), "original-offset": int64Bytes(1),
				"exception-message": []byte("checking: total is missing"),
			} {
				equalLists(t, c.written+suffix, header(letter, c.written+suffix), want...)
				equalLists(t, c.absent+suffix, header(letter, c.absent+suffix))
			}
			equal(t, "a tier's header", string(header(r.Await(r.tier(0), 1)[0], "kafka_original-topic")), r.topic)
		})
	}
}

func TestTheDeadLetterHandlerReadsBothOfSpringsFamilies(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	seen := r.watchDeadLetters(succeed)
	r.provision()
	families := []string{"kafka_", "kafka_dlt-"}
	for _, prefix := range families {
		r.Produce(r.dlt(), kafka.Message{Key: []byte("k"), Headers: []kafka.Header{
			{Key: prefix + "original-topic", Value: []byte(r.topic)},
			{Key: prefix + "original-partition", Value: int32Bytes(3)},
			{Key: prefix + "original-offset", Value: int64Bytes(17)},
			{Key: prefix + "exception-cause-fqcn", Value: []byte("java.io.IOException")},
			{Key: prefix + "exception-message", Value: []byte(prefix)},
		}})
	}
	r.start(succeed)

	for _, prefix := range families {
		m := receive(t, "a dead letter", seen)
		equal(t, "origin", m.Origin().String(), r.topic+"-3@17")
		equal(t, "failure", m.Failure(), retry.Failure{Error: prefix, Type: "java.io.IOException", Reason: retry.ReasonExhausted})
	}
}

func TestTheDeadLetterHandlerHearsEveryRulesTopicAndNoOtherGroup(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.Attempts = 1
	r.cfg.DeadLetterRules = []retry.DeadLetterRule{{Name: "io", When: retry.Is(io.EOF)}}
	seen := r.watchDeadLetters(succeed)
	r.provision()
	r.Produce(r.dlt(), withHeader(msg("k", "theirs"), groupHeader, []byte("shipping")))
	r.send(msg("a", "plain"), msg("b", "routed"))
	r.start(returning(map[string]error{"plain": errBoom, "routed": io.EOF}))

	r.awaitCommit(r.cfg.Route.DeadLetter(""), 0, 2)
	r.awaitCommit(r.cfg.Route.DeadLetter("io"), 0, 1)
	var heard []string
	for len(seen) > 0 {
		heard = append(heard, string((<-seen).Value))
	}
	slices.Sort(heard)
	equalLists(t, "heard", heard, "plain", "routed")
}

func TestAFailingDeadLetterHandlerNeitherLoopsNorLoses(t *testing.T) {
	t.Parallel()
	for name, h := range map[string]retry.Handler{
		"error":     fail,
		"permanent": returning(map[string]error{"bad": retry.Permanent(errBoom)}),
		"postpone":  returning(map[string]error{"bad": retry.Postpone(soon, errBoom)}),
		"down":      returning(map[string]error{"bad": retry.Down(errBoom)}),
		"panic":     func(context.Context, *retry.Message) error { panic("no pager") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1)
			r.cfg.Route.Attempts, r.cfg.Drain = 1, never
			seen := r.watchDeadLetters(h)
			r.send(msg("k", "bad"))
			p := r.start(failOn("bad"))
			for range 3 {
				receive(t, "a call of the dead-letter handler", seen)
			}
			r.send(msg("k", "the route goes on"))
			p.awaitEvents(retry.Succeeded, 1)
			p.stop()
			equalLists(t, "dead letters", r.valuesIn(r.dlt()), "bad")
			equalLists(t, "retries", r.valuesIn(r.tier(0)))

			seen = r.watchDeadLetters(succeed)
			r.start(succeed)
			equal(t, "the successor's dead letter", string(receive(t, "the dead letter", seen).Value), "bad")
			r.awaitCommit(r.cfg.Route.DeadLetter(""), 0, 1)
		})
	}
}

func TestADeadLetterThatItsHandlerFailsHoldsNoOtherKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	seen := r.watchDeadLetters(failOn("bad"))
	r.provision()
	r.Produce(r.dlt(), msg("a", "bad"), msg("a", "behind"), msg("b", "free"))
	r.start(succeed)

	for value := "bad"; value != "free"; value = string(receive(t, "the other key", seen).Value) {
		equal(t, "call", value, "bad")
	}
}

func TestTheDeadLetterHandlerRunsWithTheRetries(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.Attempts, r.cfg.Stages = 1, retry.MainOnly
	seen := r.watchDeadLetters(succeed)
	r.send(msg("k", "v"))
	r.start(fail).ready().awaitEvents(retry.DeadLettered, 1)
	equalLists(t, "members of its group", r.members(r.cfg.Route.DeadLetter("").Group))

	r.cfg.Stages = retry.RetriesOnly
	r.start(fail)
	equal(t, "dead letter", string(receive(t, "the dead letter", seen).Value), "v")
}
