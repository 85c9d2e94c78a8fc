package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// The outage scenario's script, in beats.
const (
	outageFrom, outageUntil, trafficUntil = 2, 8, 10

	burstsPerBeat, ordersPerBurst = 10, 20
	outageOrders                  = trafficUntil * burstsPerBeat * ordersPerBurst
)

// shop is one of the two groups that charge the same orders through the same gateway.
type shop struct {
	group, title string
	breaker      bool
	consumer     *retry.Consumer
	outcomes     tally
	paid, failed atomic.Int64 // calls
}

// outage is the gateway and the shops that depend on it.
type outage struct {
	*session
	down  atomic.Bool
	shops [2]*shop
}

func playOutage(ctx context.Context, s *session) error {
	o := &outage{session: s, shops: [2]*shop{
		{group: "no-breaker", title: "Without the breaker"},
		{group: "breaker", title: "With the breaker", breaker: true},
	}}
	delays := []time.Duration{s.beat / 5, s.beat * 2 / 5}
	for _, sh := range o.shops {
		if err := o.open(sh, delays); err != nil {
			return err
		}
	}
	err := s.run(ctx, func(ctx context.Context) error {
		s.screen.line("%d orders arrive every %v, and are retried after %v and %v. The payment", burstsPerBeat*ordersPerBurst, s.beat, delays[0], delays[1])
		s.screen.line("gateway goes down for %v. Two groups differ only in their Breaker setting.\n", (outageUntil-outageFrom)*s.beat)
		s.screen.heading(fmt.Sprintf("%18s%-27s%s", "", o.shops[0].title, o.shops[1].title))
		s.screen.heading(fmt.Sprintf("   TIME  GATEWAY  %[1]s%[1]sROUTE", "PAID  FAILED CALLS  DEAD   "))
		return o.script(ctx)
	})
	if err == nil {
		o.summarize()
	}
	return err
}

func (o *outage) open(sh *shop, delays []time.Duration) (err error) {
	sh.outcomes = tally{}
	sh.consumer, err = o.consume(retry.Config{
		Route:   topology.Route{Group: sh.group, Delays: delays},
		Breaker: sh.breaker,
		OnEvent: func(e retry.Event) { o.locked(func() { sh.outcomes[e.Outcome]++ }) },
	}, func(context.Context, *retry.Message) error {
		if o.down.Load() {
			sh.failed.Add(1)
			return errors.New("gateway unreachable")
		}
		sh.paid.Add(1)
		return nil
	})
	return err
}

// script prints a row after each beat, until every order is settled.
func (o *outage) script(ctx context.Context) error {
	for beat, settled := 0, false; !settled; beat++ {
		o.down.Store(outageFrom <= beat && beat < outageUntil)
		for burst := beat * burstsPerBeat; burst < (beat+1)*burstsPerBeat; burst++ {
			if beat < trafficUntil {
				if err := o.writer.WriteMessages(ctx, ordersOf(burst)...); err != nil {
					return err
				}
			}
			gap := o.beat / burstsPerBeat
			next := o.began.Add(time.Duration(burst+1) * gap)
			if err := sleep(ctx, max(time.Until(next), gap*3/4)); err != nil { // Catching up must not skip the outage.
				return err
			}
		}
		flow := o.shops[1].consumer.Stats().Flow
		o.locked(func() {
			o.row(flow)
			settled = min(o.shops[0].outcomes.settled(), o.shops[1].outcomes.settled()) >= outageOrders
		})
	}
	return nil
}

func ordersOf(burst int) []kafka.Message {
	msgs := make([]kafka.Message, ordersPerBurst)
	for i := range msgs {
		msgs[i] = message(fmt.Sprint("#", 1001+burst*ordersPerBurst+i), "{}")
	}
	return msgs
}

func (o *outage) row(flow retry.Flow) {
	gateway := o.screen.cell(green, 7, "up")
	if o.down.Load() {
		gateway = o.screen.cell(red, 7, "down")
	}
	var counts strings.Builder
	for _, sh := range o.shops {
		dead := sh.outcomes[retry.DeadLettered]
		fmt.Fprintf(&counts, "%4d  %12d  %s   ", sh.paid.Load(), sh.failed.Load(), o.screen.paint(alarm(dead), fmt.Sprintf("%4d", dead)))
	}
	state := yellow
	if flow == retry.Flowing {
		state = plain
	}
	o.screen.line("  %s  %s  %s%s", o.screen.paint(faint, o.clock()), gateway, &counts, o.screen.paint(state, string(flow)))
}

func (o *outage) summarize() {
	o.screen.heading(fmt.Sprintf("\n%d orders", o.shops[1].outcomes.settled()))
	for _, sh := range o.shops {
		dead := sh.outcomes[retry.DeadLettered]
		o.screen.line("  %-20s %d paid, %s, %d failed calls", sh.title+":", sh.outcomes[retry.Succeeded],
			o.screen.paint(alarm(dead), fmt.Sprint(dead, " dead letters")), sh.failed.Load())
	}
}

func alarm(deadLetters int) style {
	if deadLetters > 0 {
		return red
	}
	return plain
}
