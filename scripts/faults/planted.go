package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

// bug makes a consumer break one guarantee, behind the back of the handler that keeps the log.
type bug struct {
	trips     audit.Check
	configure func(*retry.Config)
	call      func(context.Context, *retry.Message, retry.Handler) error
}

func (b *bug) plant(cfg *retry.Config, h retry.Handler) retry.Handler {
	if b.configure != nil {
		b.configure(cfg)
	}
	if b.call == nil {
		return h
	}
	return func(ctx context.Context, m *retry.Message) error { return b.call(ctx, m, h) }
}

// plantedRoutes returns a route for each bug, named for it, and two with none.
func plantedRoutes() []route {
	var routes []route
	add := func(topic string, order audit.Order, b *bug) {
		r := newRoute(topic, order, 0.1, kgo.NoCompression())
		r.Delays, r.keys, r.bug = []time.Duration{200 * time.Millisecond}, 100, b
		routes = append(routes, r)
	}
	add("sound", audit.ByKey, nil)
	add("sound-strict", audit.Strict, nil)
	add("drops-failures", audit.ByKey, &bug{trips: audit.Lost, call: func(ctx context.Context, m *retry.Message, h retry.Handler) error {
		_ = h(ctx, m)
		return nil
	}})
	add("shortens-delays", audit.ByKey, &bug{trips: audit.Early, configure: func(cfg *retry.Config) {
		cfg.Route.Delays = []time.Duration{time.Millisecond}
	}})
	add("flips-a-bit", audit.ByKey, &bug{trips: audit.Bytes, call: func(ctx context.Context, m *retry.Message, h retry.Handler) error {
		err := h(ctx, m)
		if len(m.Value) > 0 {
			m.Value[0] ^= 1
		}
		return err
	}})
	add("ignores-partitions", audit.ByPartition, &bug{trips: audit.Disorder, configure: func(cfg *retry.Config) { cfg.Order = retry.ByKey }})
	add("lets-keys-pass", audit.Strict, &bug{trips: audit.Disorder, configure: func(cfg *retry.Config) { cfg.Order = retry.ByKey }})
	add("tries-once-more", audit.ByKey, &bug{trips: audit.Attempts, configure: func(cfg *retry.Config) { cfg.Route.Attempts++ }})
	add("calls-twice", audit.ByKey, &bug{trips: audit.Repeat, call: func(ctx context.Context, m *retry.Message, h retry.Handler) error {
		if err := h(ctx, m); err != nil {
			return err
		}
		return h(ctx, m)
	}})
	add("never-ends", audit.ByKey, &bug{trips: audit.Unfinished, call: func(ctx context.Context, m *retry.Message, h retry.Handler) error {
		if m.Origin().Offset == 0 {
			return retry.Postpone(time.Second, errors.New("not yet"))
		}
		return h(ctx, m)
	}})
	return routes
}

// caught reports whether the audit tripped the check that b breaks.
func (b *bug) caught(v audit.Verdict) bool {
	return slices.ContainsFunc(v.Violations, func(v audit.Violation) bool { return v.Check == b.trips })
}
