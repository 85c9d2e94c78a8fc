package retry_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/status"
)

func newStrictRig(t *testing.T, partitions int, delays ...time.Duration) *rig {
	t.Helper()
	r := newRig(t, partitions, delays...)
	r.cfg.Order = retry.Strict
	return r
}

func (r *rig) holdTopic() string { return r.cfg.Route.HoldTopic() }

// lettered returns records for partition 0 whose key is the first letter of their value.
func lettered(values ...string) []kafka.Message {
	msgs := make([]kafka.Message, len(values))
	for i, value := range values {
		msgs[i] = msg(value[:1], value)
	}
	return msgs
}

// history lists a key's calls as value#attempt, with a call that repeats the one before left out.
func history(key string, processes ...*process) string {
	return strings.Join(slices.Compact(fullHistory(key, processes...)), " ")
}

func fullHistory(key string, processes ...*process) (steps []string) {
	var calls []call
	for _, p := range processes {
		calls = append(calls, p.calls()...)
	}
	slices.SortStableFunc(calls, func(a, b call) int { return a.began.Compare(b.began) })
	for _, c := range calls {
		if string(c.Key) == key {
			steps = append(steps, fmt.Sprintf("%s#%d", c.Value, c.Attempt()))
		}
	}
	return steps
}

// failing fails each of the values on that many attempts.
func failing(attempts map[string]int) retry.Handler {
	return func(_ context.Context, m *retry.Message) error {
		if m.Attempt() <= attempts[string(m.Value)] {
			return errBoom
		}
		return nil
	}
}

// postponing puts a value off until release is called, and passes everything else to h.
func postponing(value string, h retry.Handler) (_ retry.Handler, release func()) {
	var released atomic.Bool
	return func(ctx context.Context, m *retry.Message) error {
		if string(m.Value) == value && !released.Load() {
			return retry.Postpone(soon, errBoom)
		}
		return h(ctx, m)
	}, func() { released.Store(true) }
}

func (p *process) awaitHeld(keys, records int) {
	p.t.Helper()
	p.await(fmt.Sprint(records, " held records of ", keys, " keys"), func() bool {
		stats := p.Stats()
		return stats.BlockedKeys == keys && stats.HeldRecords == records
	})
}

func TestStrictFollowersWaitThroughEveryFailureAndSpendNoAttempts(t *testing.T) {
	t.Parallel()
	r := newStrictRig(t, 1, soon, 2*soon)
	r.send(lettered("a1", "a2", "b1", "a3", "a4", "b2")...)
	p := r.start(failing(map[string]int{"a1": 2, "a3": 1}))
	p.awaitEvents(retry.Succeeded, 6)
	equalLists(t, "a", fullHistory("a", p), "a1#1", "a1#2", "a1#3", "a2#1", "a3#1", "a3#2", "a4#1")
	equalLists(t, "b", fullHistory("b", p), "b1#1", "b2#1")
	equal(t, "records in the tiers", len(r.Await(r.tier(0), 0))+len(r.Await(r.tier(1), 0)), 0)

	calls := slices.DeleteFunc(p.calls(), func(c call) bool { return string(c.Key) != "a" })
	notBefore(t, "the first retry", calls[1].began, calls[0].began.Add(soon))
	notBefore(t, "the second retry", calls[2].began, calls[1].began.Add(2*soon))
	equal(t, "the retry's ID", calls[2].ID(), calls[0].ID())
	equal(t, "the retry's last error", calls[2].Failure().Error, "boom")
	equal(t, "the follower's failure", calls[3].Failure(), retry.Failure{})
	equal(t, "the follower's origin", calls[3].Origin().String(), r.topic+"-0@1")
	equal(t, "where the retry went", p.events(retry.Retried)[0].To, r.holdTopic())

	r.send(lettered("a5")...)
	p.awaitEvents(retry.Succeeded, 7)
	equal(t, "where a released key is read", p.calls()[9].Position().Topic, r.topic)
}

func TestStrictLetsOtherKeysFlowAndShowsTheBlockedOnes(t *testing.T) {
	t.Parallel()
	r := newStrictRig(t, 1, never)
	before := time.Now().Truncate(time.Millisecond)
	r.send(lettered("a1", "a2", "b1", "a3", "b2")...)
	h := failing(map[string]int{"a1": 1})
	p := r.start(h)
	p.awaitEvents(retry.Succeeded, 2)
	r.awaitCommit(r.cfg.Route.Main(), 0, 5)
	p.awaitHeld(1, 3)
	since := p.Stats().BlockedSince
	notBefore(t, "the block", since, before)
	p.stop()

	reader, err := status.New(r.cfg.Cluster, r.cfg.Route)
	must(t, err)
	defer reader.Close()
	report, err := reader.Read(t.Context())
	must(t, err)
	equal(t, "blocked keys in the status", report.BlockedKeys, 1)

	r.send(lettered("a4", "b3")...)
	next := r.start(h)
	next.awaitEvents(retry.Succeeded, 1)
	next.awaitHeld(1, 4)
	equalLists(t, "calls after a restart", values(next.calls()), "b3")
	notBefore(t, "the first process's block", since, next.Stats().BlockedSince)
}

func TestStrictReleasesAKeyAtTheDeadLetterTopic(t *testing.T) {
	t.Parallel()
	r := newStrictRig(t, 1)
	r.send(lettered("a1", "a2", "a3", "a4")...)
	p := r.start(func(_ context.Context, m *retry.Message) error {
		return map[string]error{"a1": errBoom, "a3": retry.Permanent(errBoom)}[string(m.Value)]
	})
	p.awaitEvents(retry.Succeeded, 2)
	p.awaitHeld(0, 0)
	equalLists(t, "calls", fullHistory("a", p), "a1#1", "a1#2", "a2#1", "a3#1", "a4#1")
	dead := r.Await(r.dlt(), 2)
	equal(t, "dead letters", len(dead), 2)
	equal(t, "their keys and values", fmt.Sprintf("%s %s %s %s", dead[0].Key, dead[0].Value, dead[1].Key, dead[1].Value), "a a1 a a3")
}

func TestStrictSendsKeylessRecordsThroughTheTiers(t *testing.T) {
	t.Parallel()
	r := newStrictRig(t, 1, never)
	r.send(msg("", "fails"), msg("", "passes"))
	p := r.start(failing(map[string]int{"fails": 1}))
	p.awaitEvents(retry.Succeeded, 1)
	equal(t, "the retry", string(r.Await(r.tier(0), 1)[0].Value), "fails")
	equal(t, "blocked keys", p.Stats().BlockedKeys, 0)
}

func TestStrictKeepsNullEmptyAndHeadersThroughARestart(t *testing.T) {
	t.Parallel()
	r := newStrictRig(t, 1)
	headers := []kafka.Header{{Key: "h", Value: []byte("1")}, {Key: "h"}, {Key: "e", Value: []byte{}}}
	sent := []kafka.Message{ // an empty key is a key
		{Key: []byte{}, Value: []byte("head")}, {Key: []byte{}}, {Key: []byte{}, Value: []byte{}, Headers: headers},
	}
	r.send(sent...)
	h, release := postponing("head", succeed)
	p := r.start(h)
	r.awaitCommit(r.cfg.Route.Main(), 0, 3)
	p.stop()

	release()
	p = r.start(h)
	p.awaitEvents(retry.Succeeded, 3)
	for i, c := range p.calls() {
		identical(t, fmt.Sprint("record ", i), kafka.Message{Key: c.Key, Value: c.Value, Headers: c.Headers()}, sent[i])
	}
}

func TestStrictWithBlockingRetriesPostponeAndDown(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		inPlace []time.Duration
		errs    []error // of a1's calls
		want    string
	}{
		"in place": {[]time.Duration{time.Millisecond}, []error{errBoom, errBoom, errBoom}, "a1#1 a1#1 a1#2 a1#2"},
		"postpone": {nil, []error{retry.Postpone(0, errBoom), errBoom, retry.Postpone(0, errBoom)}, "a1#1 a1#1 a1#2 a1#2"},
		"down":     {nil, []error{errBoom, retry.Down(errBoom), retry.Down(errBoom)}, "a1#1 a1#2 a1#2 a1#2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newStrictRig(t, 1)
			r.cfg.Route.InPlace = c.inPlace
			r.send(lettered("a1", "a2", "a3")...)
			var calls atomic.Int32
			p := r.start(func(context.Context, *retry.Message) error {
				if n := int(calls.Add(1)); n <= len(c.errs) {
					return c.errs[n-1]
				}
				return nil
			})
			p.awaitEvents(retry.Succeeded, 3)
			equal(t, "calls", strings.Join(fullHistory("a", p), " "), c.want+" a2#1 a3#1")
		})
	}
}

func TestStrictBatchesHaveOneRecordOfAKey(t *testing.T) {
	t.Parallel()
	const keys, each = 10, 12
	r := newStrictRig(t, 1, time.Millisecond)
	r.cfg.Batch.Size = 8
	r.fillKeys(1, keys, keys*each, 8)
	turns := newKeyTurns(t, keys)
	var widest gauge
	p := r.launch(func(cfg retry.Config, _ *process) (*retry.Consumer, error) {
		return retry.NewBatch(cfg, func(_ context.Context, batch []*retry.Message) error {
			widest.add(len(batch))
			defer widest.add(-len(batch))
			failed, seen := retry.BatchError{}, map[string]bool{}
			for _, m := range batch {
				equal(t, "a second record of a key in a batch", seen[string(m.Key)], false)
				if seen[string(m.Key)] = true; m.Attempt() == 1 && m.Origin().Offset%7 == 0 {
					failed[m] = errBoom
				} else {
					turns.take(m)
				}
			}
			return failed
		})
	})
	p.awaitEvents(retry.Succeeded, keys*each)
	equal(t, "records came together", widest.highest() > 1, true)
}

func TestStrictHoldsAcrossRebalances(t *testing.T) {
	t.Parallel()
	const partitions, keys, records = 4, 16, 640
	r := newStrictRig(t, partitions)
	r.cfg.SessionTimeout = quickSession
	turns := newKeyTurns(t, keys)
	var allowed, done atomic.Int64
	h := func(_ context.Context, m *retry.Message) error {
		if turnOf(m) >= uint32(allowed.Load()) {
			return retry.Postpone(2*soon, errBoom)
		}
		turns.take(m)
		done.Add(1)
		return nil
	}
	advance := func(p *process, to int64) {
		allowed.Store(to)
		p.await(fmt.Sprint(to, " records of each key"), func() bool { return done.Load() == to*keys })
	}
	r.fillKeys(partitions, keys, records, 8)
	first := r.startBare(h)
	first.awaitHeld(keys, records)
	second := r.startBare(h)
	advance(first, 10)
	awaitEvenShares(partitions, first, second)
	advance(second, 20)
	allowed.Store(30)
	first.stop()
	advance(second, records/keys)
}

func TestSwitchingStrictOnStrandsNoRetry(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(lettered("a1")...)
	h, release := postponing("a1", failing(map[string]int{"a1": 1, "b1": 1}))
	before := r.start(h)
	before.awaitEvents(retry.Postponed, 1)
	before.stop()

	release()
	r.cfg.Order = retry.Strict
	r.send(lettered("b1", "b2")...)
	p := r.start(h)
	p.awaitEvents(retry.Succeeded, 3)
	equal(t, "the retry from before", history("a", p), "a1#1 a1#2")
	equal(t, "a new key", history("b", p), "b1#1 b1#2 b2#1")
}

func TestSwitchingStrictOffStrandsNoHeldRecord(t *testing.T) {
	t.Parallel()
	for _, order := range []retry.Order{retry.ByKey, retry.ByPartition} {
		t.Run(order.String(), func(t *testing.T) {
			t.Parallel()
			r := newStrictRig(t, 1)
			r.send(lettered("a1", "a2", "a3")...)
			h, release := postponing("a1", failing(map[string]int{"a2": 1}))
			before := r.start(h)
			r.awaitCommit(r.cfg.Route.Main(), 0, 3)
			before.stop()

			release()
			r.cfg.Order = order
			r.send(lettered("a4")...)
			p := r.start(h)
			p.awaitEvents(retry.Succeeded, 4)
			p.awaitHeld(0, 0)
			firsts := slices.DeleteFunc(fullHistory("a", p), func(step string) bool { return step == "a2#2" })
			equalLists(t, "first deliveries", firsts, "a1#1", "a2#1", "a3#1", "a4#1")
			equal(t, "the failure's topic", p.events(retry.Retried)[0].To, r.tier(0))
		})
	}
}

func TestStrictRefusesWhatItCannotKeepInOrder(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(*rig)
		want    string
	}{
		"tiers elsewhere": {func(r *rig) { r.cfg.Stages = retry.MainOnly }, "Strict cannot be combined with Stages"},
		"beside a Reader": {func(r *rig) { r.cfg.Stages = retry.RetriesOnly }, "Strict cannot be combined with Stages"},
		"a narrow tier":   {func(r *rig) { r.createTopic(r.tier(0), 1) }, "strict order needs equal counts"},
		"a narrow hold":   {func(r *rig) { r.createTopic(r.holdTopic(), 1, "cleanup.policy", "compact") }, "strict order needs equal counts"},
		"a wide hold":     {func(r *rig) { r.createTopic(r.holdTopic(), 3, "cleanup.policy", "compact") }, "strict order needs equal counts"},
		"a hold that expires": {
			func(r *rig) { r.createTopic(r.holdTopic(), 2, "cleanup.policy", "delete") }, "would lose held ones",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newStrictRig(t, 2)
			c.arrange(r)
			contains(t, startupError(t, r.cfg), c.want)
		})
	}
}
