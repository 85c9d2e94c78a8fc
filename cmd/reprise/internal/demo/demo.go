// Package demo sends made-up orders through the real engine and narrates what
// happens to them. Every line and count on the screen comes from a handler call
// or from an event of the engine.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// Scenario is one thing to show.
type Scenario struct {
	Name, About string
	play        func(context.Context, *session) error
}

// Scenarios lists what there is to show, the default first.
func Scenarios() []Scenario {
	return []Scenario{
		{"orders", "failing orders are retried while the others pass them", playOrders},
		{"strict", "strict order keeps a key's events in line across retries", playStrict},
		{"outage", "the breaker keeps an outage out of the dead-letter topic", playOutage},
	}
}

// Options says what to show, and where.
type Options struct {
	Scenario string        // "" means the first
	Brokers  []string      // nil means an embedded broker
	Out      io.Writer     // required
	Color    bool          // Out understands ANSI colours
	Beat     time.Duration // all delays and pauses are multiples of it; 0 means a second

	// Keep, if set, is called after the summary, while the broker is still up.
	// The topics are then left on a real cluster, instead of being deleted.
	Keep func(context.Context, []retry.Config) error
}

// Run plays a scenario. On a real cluster it uses new topics and groups with a
// random name, and touches no others.
func Run(ctx context.Context, o Options) (err error) {
	scenarios := Scenarios()
	i := slices.IndexFunc(scenarios, func(s Scenario) bool { return s.Name == cmp.Or(o.Scenario, scenarios[0].Name) })
	if i < 0 {
		return fmt.Errorf("there is no scenario %q; choose orders, strict or outage", o.Scenario)
	}
	s := &session{
		screen:  &screen{out: o.Out, color: o.Color},
		cluster: topology.Cluster{Brokers: o.Brokers},
		beat:    cmp.Or(o.Beat, time.Second),
	}
	where := "Kafka at " + strings.Join(o.Brokers, ",")
	if len(o.Brokers) == 0 {
		broker, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			return fmt.Errorf("start the embedded broker: %w", err)
		}
		defer broker.Close()
		s.cluster.Brokers, where = broker.ListenAddrs(), "an embedded broker"
	} else {
		s.suffix = "-demo-" + strings.ToLower(rand.Text()[:6])
	}
	if err := s.cluster.Validate(); err != nil {
		return err
	}
	kept := false
	defer func() {
		if s.suffix != "" && !kept {
			err = errors.Join(err, s.cleanUp(context.WithoutCancel(ctx)))
		}
	}()

	s.screen.line("%s: %s", s.screen.paint(bold, "reprise demo"), scenarios[i].About)
	s.screen.line("%s\n", s.screen.paint(faint, "The real engine, on "+where+"."))
	if err := cmp.Or(scenarios[i].play(ctx, s), s.screen.err); err != nil {
		return err
	}
	if kept = o.Keep != nil; kept {
		return o.Keep(ctx, s.configs)
	}
	return nil
}
