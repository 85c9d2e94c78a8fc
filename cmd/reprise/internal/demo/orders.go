package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

type order struct {
	Card  string
	Cents int
}

func orders() []kafka.Message {
	return []kafka.Message{
		message("#1001", `{"card": "good", "cents": 4200}`),
		message("#1002", `{"card": "poison", "cents": 1300}`),
		message("#1003", `{"card": "good", "cents": 1800}`),
		message("#1004", `{"card": "flaky", "cents": 9900}`),
		message("#1005", `{"card": "declined", "cents": 75000}`),
		message("#1006", `<order card="good"/>`),
		message("#1007", `{"card": "good", "cents": 2700}`),
	}
}

// billing is the handler of the orders scenario, and its notes.
type billing struct {
	*session
	outcomes          tally
	waiting           []string // orders that are in a retry topic
	paid, recovered   int
	declined, passing int
	dead              []string
}

func playOrders(ctx context.Context, s *session) error {
	b := &billing{session: s, outcomes: tally{}}
	route := topology.Route{Group: "payments", Delays: []time.Duration{s.beat, 2 * s.beat, 4 * s.beat}}
	if _, err := s.consume(retry.Config{Route: route, OnEvent: b.observe}, retry.JSON(b.charge)); err != nil {
		return err
	}
	err := s.run(ctx, func(ctx context.Context) error {
		b.introduce(s.configs[0].Route)
		if err := s.sendSlowly(ctx, orders()); err != nil {
			return err
		}
		return s.until(ctx, func() bool { return b.outcomes.settled() >= len(orders()) })
	})
	if err == nil {
		b.summarize()
	}
	return err
}

func (b *billing) charge(_ context.Context, m *retry.Message, o order) error {
	switch {
	case o.Card == "poison":
		return errors.New("gateway error 500")
	case o.Card == "flaky" && m.Attempt() < 3:
		return errors.New("gateway timeout")
	case o.Card == "declined":
		b.locked(func() {
			b.declined++
			b.row(m, cyan, "declined", "an answer, not an error: no retry")
		})
	default:
		b.locked(func() { b.notePayment(m, o) })
	}
	return nil
}

func (b *billing) notePayment(m *retry.Message, o order) {
	b.paid++
	b.stopWaiting(m)
	note := fmt.Sprintf("$%d", o.Cents/100)
	switch {
	case m.Attempt() > 1:
		b.recovered++
		note += ", recovered"
	case len(b.waiting) > 0:
		b.passing++
		note += ", passing " + strings.Join(b.waiting, " and ")
	}
	b.row(m, green, "paid", note)
}

func (b *billing) observe(e retry.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outcomes[e.Outcome]++
	key := string(e.Message.Key)
	switch e.Outcome {
	case retry.Retried:
		if e.Attempt == 1 {
			b.waiting = append(b.waiting, key)
		}
		b.row(e.Message, yellow, "retry", fmt.Sprintf("%v; again in %v", e.Err, e.Delay))
	case retry.DeadLettered:
		b.stopWaiting(e.Message)
		why := fmt.Sprintf("%v; no attempts left", e.Err)
		if e.Reason == retry.ReasonPermanent {
			why = "not JSON; no retry could mend it"
		}
		b.dead = append(b.dead, fmt.Sprintf("%s on attempt %d", key, e.Attempt))
		b.row(e.Message, red, "dead letter", why)
	}
}

func (b *billing) stopWaiting(m *retry.Message) {
	b.waiting = slices.DeleteFunc(b.waiting, func(key string) bool { return key == string(m.Key) })
}

func (b *billing) introduce(route topology.Route) {
	width := len(route.Tiers()[0].Topic) + 6
	topic := func(st style, name, job string) { b.screen.line("  %s%s", b.screen.cell(st, width, name), job) }
	topic(plain, route.Topic, "one partition, which never waits")
	for _, tier := range route.Tiers() {
		topic(yellow, "-> "+tier.Topic, fmt.Sprint("tries again after ", tier.Delay))
	}
	topic(red, "-> "+route.DeadLetter("").Topic, "keeps what could not be handled")
	b.screen.heading("\n   TIME  ORDER  FROM     TRY  RESULT")
}

func (b *billing) row(m *retry.Message, st style, result, note string) {
	from := "main"
	if tier, ok := strings.CutPrefix(m.Position().Topic, b.topic()+"-"); ok {
		from = tier
	}
	b.screen.line("  %s  %s  %-7s  %d/%d  %s  %s", b.screen.paint(faint, b.clock()), m.Key, from,
		m.Attempt(), b.configs[0].Route.MaxAttempts(), b.screen.cell(st, 11, result), note)
}

func (b *billing) summarize() {
	b.screen.heading(fmt.Sprintf("\n%d orders and %d retries in %s", b.outcomes.settled(), b.outcomes[retry.Retried], strings.TrimSpace(b.clock())))
	count := func(st style, n int, what, note string) {
		b.screen.line("  %s%s", b.screen.cell(st, 18, fmt.Sprint(n, " ", what)), note)
	}
	count(green, b.paid, "paid", fmt.Sprintf("%d passed a failing order, %d recovered on a retry", b.passing, b.recovered))
	count(cyan, b.declined, "declined", "")
	count(red, len(b.dead), "dead letters", strings.Join(b.dead, ", "))
}
