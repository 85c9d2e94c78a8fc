package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

// addPartitions grows a main topic, and leaves its other topics as they are. Every third time it also grows the Strict
// route, which then stands still for a while. Its other topics follow a little later, as they would after reprise
// apply, since no worker starts until then.
func addPartitions(ctx context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	t.added++
	count, r := partitions+t.added, t.route(strictTopic)
	f.Harmless, f.Detail = true, fmt.Sprintf("%s to %d", keyedTopic, count)
	if t.added%3 != 1 {
		return t.admin.grow(ctx, count, keyedTopic)
	}
	f.Detail = r.Topic + " and " + f.Detail
	if err := t.admin.grow(ctx, count, keyedTopic, r.Topic); err != nil {
		return err
	}
	sleep(ctx, between(random, 0, 5*time.Second))
	return t.admin.grow(ctx, count, r.Tier(0), r.Tier(1), r.DeadLetters(), r.Hold())
}

func revokeWrite(ctx context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	r := t.route(pick(random, keyedTopic, strictTopic))
	first := r.Tier(0)
	if r.Order == audit.Strict {
		first = r.Hold()
	}
	f.Route, f.Detail = r.Topic, pick(random, first, first, r.DeadLetters())
	return t.admin.denying(ctx, kadm.OpWrite, f.Detail, func() error {
		sleep(ctx, between(random, 2*time.Second, 5*time.Second))
		return nil
	})
}

// deleteTier deletes a retry topic, which the workers must make again. Writes to it are refused just before, so that it
// is known exactly which records go with it.
func deleteTier(ctx context.Context, t *trial, _ *rand.Rand, f *audit.Fault) error {
	topic := t.route(lossyTopic).Tier(1) // where records wait longest
	f.Route, f.Deleted = lossyTopic, topic
	err := await(ctx, func(ctx context.Context) error {
		spans, err := t.admin.Pending(ctx, topic)
		if err == nil && !slices.ContainsFunc(spans, func(s audit.Span) bool { return s.Offset < s.End }) {
			err = fmt.Errorf("%s has nothing to lose", topic)
		}
		return err
	})
	if err != nil {
		return err
	}
	f.Begin = time.Now()
	err = t.admin.denying(ctx, kadm.OpWrite, topic, func() error { return t.destroy(ctx, f) })
	if err != nil {
		return err
	}
	f.Detail = fmt.Sprintf("%s with %d records", topic, len(f.Destroyed))
	_, err = offsets(ctx, t.admin.Extent, topic)
	return err
}

func (t *trial) destroy(ctx context.Context, f *audit.Fault) error {
	var spans []audit.Span
	err := await(ctx, func(ctx context.Context) (err error) { // until the writes that were let in have been replicated
		before := spans
		if spans, err = t.admin.Pending(ctx, f.Deleted); err != nil {
			return err
		}
		if !slices.EqualFunc(spans, before, func(a, b audit.Span) bool { return a.End == b.End }) {
			return fmt.Errorf("%s is still changing", f.Deleted)
		}
		f.Destroyed = nil
		return t.admin.Read(ctx, spans, func(r *kgo.Record) { f.Destroyed = append(f.Destroyed, audit.IDOf(r.Headers)) })
	})
	if err != nil {
		return err
	}
	_, err = t.admin.Admin.DeleteTopic(ctx, f.Deleted) // once only, since a second try could hit its successor
	return err
}

// expire keeps a group from reading until the brokers' retention has overtaken it.
func expire(ctx context.Context, t *trial, _ *rand.Rand, f *audit.Fault) (err error) {
	f.Route, f.Detail = lossyTopic, lossyTopic
	if err := t.closeExpiry(ctx); err != nil {
		return err
	}
	if f.Expired, err = offsets(ctx, t.admin.Pending, lossyTopic); err != nil {
		return err
	}
	t.expiry = f.Expired
	return t.admin.denying(ctx, kadm.OpRead, lossyTopic, func() error {
		sleep(ctx, time.Second)
		if err := t.overtake(ctx); err != nil {
			return err
		}
		return t.admin.configure(ctx, "retention.ms", "-1", lossyTopic)
	})
}

// closeExpiry ends the spans of the last expiry where the topic now starts. That is left for later because a broker may
// go on deleting for a moment after the retention is restored.
func (t *trial) closeExpiry(ctx context.Context) error {
	if t.expiry == nil {
		return nil
	}
	kept, err := offsets(ctx, t.admin.Extent, lossyTopic)
	for i, s := range kept {
		t.expiry[i].End = s.Offset
	}
	return err
}

// overtake shortens the retention, and returns once all that is now in the topic has expired.
func (t *trial) overtake(ctx context.Context) error {
	before, err := offsets(ctx, t.admin.Extent, lossyTopic)
	if err != nil {
		return err
	}
	if err := t.admin.configure(ctx, "retention.ms", "1", lossyTopic); err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) error {
		now, err := t.admin.Extent(ctx, lossyTopic)
		for i, s := range now {
			if s.Offset < before[i].End {
				return fmt.Errorf("%s has not expired", s.Place)
			}
		}
		return err
	})
}
