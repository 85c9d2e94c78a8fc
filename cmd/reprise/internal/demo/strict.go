package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

const columnWidth = 34

func orderEvents() (msgs []kafka.Message) {
	for _, step := range []string{"placed", "paid", "shipped"} {
		msgs = append(msgs, message("#1001", step), message("#1002", step))
	}
	return msgs
}

// ledger is one of the two groups that apply the same events, each in its own column.
type ledger struct {
	*session
	group, title string
	order        retry.Order
	column       int
	outcomes     tally
	applied      map[string][]string // steps, by order
}

func playStrict(ctx context.Context, s *session) error {
	ledgers := []*ledger{
		{group: "by-key", title: "ByKey, the default", order: retry.ByKey},
		{group: "strict", title: "Strict", order: retry.Strict},
	}
	for i, l := range ledgers {
		l.session, l.column, l.outcomes, l.applied = s, i, tally{}, map[string][]string{}
		route := topology.Route{Group: l.group, Delays: []time.Duration{s.beat, 2 * s.beat}}
		if _, err := s.consume(retry.Config{Route: route, Order: l.order, OnEvent: l.observe}, l.apply); err != nil {
			return err
		}
	}
	err := s.run(ctx, func(ctx context.Context) error {
		s.screen.line("Two orders are each placed, paid and shipped. The payment of #1001 fails twice.")
		s.screen.line("Two groups read the same partition, and differ only in their Order setting.\n")
		s.screen.heading(fmt.Sprintf("   TIME  %-*s%s", columnWidth, ledgers[0].title, ledgers[1].title))
		if err := s.sendSlowly(ctx, orderEvents()); err != nil {
			return err
		}
		return s.until(ctx, func() bool {
			return min(ledgers[0].outcomes.settled(), ledgers[1].outcomes.settled()) >= len(orderEvents())
		})
	})
	if err != nil {
		return err
	}
	for _, l := range ledgers {
		l.summarize()
	}
	return nil
}

func (l *ledger) apply(_ context.Context, m *retry.Message) error {
	key, step := string(m.Key), string(m.Value)
	if key == "#1001" && step == "paid" && m.Attempt() < 3 {
		return errors.New("ledger timeout")
	}
	l.locked(func() {
		l.applied[key] = append(l.applied[key], step)
		if step == "shipped" && !slices.Contains(l.applied[key], "paid") {
			l.row(red, key+" shipped, but not yet paid")
		} else {
			l.row(green, key+" "+step)
		}
	})
	return nil
}

func (l *ledger) observe(e retry.Event) {
	l.locked(func() {
		if l.outcomes[e.Outcome]++; e.Outcome == retry.Retried {
			l.row(yellow, fmt.Sprintf("%s %s failed; again in %v", e.Message.Key, e.Message.Value, e.Delay))
		}
	})
}

func (l *ledger) row(st style, text string) {
	l.screen.line("  %s  %*s%s", l.screen.paint(faint, l.clock()), l.column*columnWidth, "", l.screen.paint(st, text))
}

func (l *ledger) summarize() {
	l.screen.heading("\n" + l.title)
	for _, key := range slices.Sorted(maps.Keys(l.applied)) {
		var sent []string
		for _, m := range orderEvents() {
			if string(m.Key) == key {
				sent = append(sent, string(m.Value))
			}
		}
		verdict := l.screen.paint(green, "in order")
		if !slices.Equal(l.applied[key], sent) {
			verdict = l.screen.paint(red, "out of order")
		}
		l.screen.line("  %s  %s  %s", key, strings.Join(l.applied[key], ", "), verdict)
	}
}
