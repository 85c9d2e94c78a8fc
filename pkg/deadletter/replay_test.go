package deadletter_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/topology"
)

func (f *fixture) retries() []kafka.Message { return f.Await(f.route.TierAfter(1).Topic, 0) }

func TestReplayStartsAfreshForThisGroupAlone(t *testing.T) {
	f := newFixture(t, 2)
	bare := kafka.Message{Key: []byte{}, Headers: []kafka.Header{{Key: "a"}, {Key: "a", Value: []byte{}}}}
	f.Produce(f.dlt, f.letter(f.route.Group, 1, "ours", "boom"), f.letter("shipping", 1, "theirs", "boom"), bare)
	before := must(f.store.List(t.Context(), deadletter.Query{})).Letters
	began := time.Now().Truncate(time.Millisecond)

	f.equal("result", must(f.store.Replay(t.Context(), everything, replayAna)), deadletter.Result{Done: 2, Scanned: 3, Total: 3})
	f.equal("main topic", len(f.Await(f.route.Topic, 0)), 0)
	for _, old := range before {
		now := must(f.store.List(t.Context(), deadletter.Query{Filter: deadletter.Filter{State: deadletter.Waiting, ID: old.ID}})).Letters
		f.equal("retries with the same ID", len(now), 1)
		l := now[0]
		f.equal("kept", []any{l.Partition, l.Key, l.Value, l.UserHeaders()}, []any{old.Partition, old.Key, old.Value, old.UserHeaders()})
		f.equal("afresh", []any{l.Topic, l.Group, l.Attempts, l.Replays, l.FirstFailure, l.Error, l.Reason},
			[]any{f.route.TierAfter(1).Topic, f.route.Group, 0, 1, time.Time{}, "", ""})
		if l.Due.Before(began) || l.Due.After(time.Now()) {
			t.Errorf("due at %v, want now", l.Due)
		}
		mark := must(f.store.Get(t.Context(), old.Position)).Mark
		if mark.Action != deadletter.Replayed || mark.By != "ana" || mark.Note != "ticket 7" || mark.At.Before(began) {
			t.Errorf("mark: got %+v", mark)
		}
	}
	f.wantOpen(f.store)
	f.wantOpen(f.storeFor("shipping"), "", "theirs")
	f.equal("again", must(f.storeFor(f.route.Group).Replay(t.Context(), everything, replayAna)).Done, 0)
	f.equal("sent", len(f.retries()), 2)
}

func TestReplayDoesNotChaseRecordsThatFailAgain(t *testing.T) {
	f := newFixture(t, 2)
	f.fill(10, 2)
	o := replayAna
	o.OnProgress = func(deadletter.Result) { f.fill(2, 2) }
	f.equal("replayed", must(f.store.Replay(t.Context(), everything, o)).Done, 10)
}

func TestInterruptedReplayRepeatsNothing(t *testing.T) {
	f := newFixture(t, 2)
	const total = 3 * deadletter.BatchSize
	f.fill(total, 2)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	o := replayAna
	o.OnProgress = func(deadletter.Result) { interrupt() }
	first, err := f.store.Replay(ctx, everything, o)
	if !errors.Is(err, context.Canceled) || first.Done == 0 || first.Done > deadletter.BatchSize {
		t.Fatalf("got %+v, %v", first, err)
	}
	f.equal("the rest", must(f.storeFor(f.route.Group).Replay(t.Context(), everything, replayAna)).Done, total-first.Done)
	keys := map[string]bool{}
	for _, m := range f.retries() {
		keys[string(m.Key)] = true
	}
	f.equal("distinct and total", []int{len(keys), len(f.retries())}, []int{total, total})
}

// limitSize lowers a topic's size limit and waits until it applies.
func (f *fixture) limitSize(topic, bytes string) {
	f.Helper()
	must(f.admin.AlterTopicConfigs(f.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: &bytes}}, topic))
	f.await(func() bool {
		for _, c := range must(f.admin.DescribeTopicConfigs(f.Context(), topic))[0].Configs {
			if c.Key == "max.message.bytes" {
				return c.MaybeValue() == bytes
			}
		}
		return false
	})
}

func TestReplayThatCannotMarkRepeatsOneBatchAtMost(t *testing.T) {
	f := newFixture(t, 1)
	const total = 2*deadletter.BatchSize + 500
	f.fill(total, 1)
	f.check(topology.ProvisionMarks(t.Context(), f.Cluster(), f.route))
	f.limitSize(f.route.MarksTopic(), "100")
	if result, err := f.store.Replay(t.Context(), everything, replayAna); err == nil || result.Done != 0 {
		t.Fatalf("got %+v, %v", result, err)
	}
	f.limitSize(f.route.MarksTopic(), "1000000")
	f.equal("second run", must(f.store.Replay(t.Context(), everything, replayAna)).Done, total)
	if repeats := len(f.retries()) - total; repeats <= 0 || repeats > deadletter.BatchSize {
		t.Errorf("%d records were sent twice", repeats)
	}
}

func TestAnInterruptDoesNotHideThatSentRecordsAreUnmarked(t *testing.T) {
	f := newFixture(t, 1)
	f.fill(2, 1)
	f.check(topology.ProvisionMarks(t.Context(), f.Cluster(), f.route))
	f.limitSize(f.route.MarksTopic(), "100")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var replay errgroup.Group
	replay.Go(func() error {
		_, err := f.store.Replay(ctx, everything, deadletter.ReplayOptions{Options: byAna, Rate: 1.1}) // both in one batch
		return err
	})
	f.Await(f.route.TierAfter(1).Topic, 1)
	interrupt()
	if err := replay.Wait(); errors.Is(err, context.Canceled) || !strings.Contains(fmt.Sprint(err), "may still be open") {
		t.Errorf("got %v", err)
	}
}

func TestRefusedRecordStaysOpenAndTheRestAreMarked(t *testing.T) {
	f := newFixture(t, 1)
	huge := f.letter(f.route.Group, 0, "huge", "")
	for range 2000 {
		huge.Value = append(huge.Value, f.Unique("")...)
	}
	f.Produce(f.dlt, f.letter(f.route.Group, 0, "a", ""), huge, f.letter(f.route.Group, 0, "b", ""))
	f.limitSize(f.route.TierAfter(1).Topic, "4000")
	result, err := f.store.Replay(t.Context(), everything, replayAna)
	if !errors.Is(err, kafka.MessageSizeTooLarge) || !strings.Contains(err.Error(), f.dlt+":0:1") || result.Done != 2 {
		t.Fatalf("got %+v, %v", result, err)
	}
	f.wantOpen(f.store, "huge")
}

func TestReplayWithACorrectedValue(t *testing.T) {
	f := newFixture(t, 1)
	f.write(f.route.Group, "a", "b")
	o := deadletter.ReplayOptions{Options: byAna, Value: []byte("fixed")}
	must(f.store.Replay(t.Context(), at(1), o))
	if sent := f.retries(); len(sent) != 1 || !bytes.Equal(sent[0].Value, o.Value) || string(sent[0].Key) != "b" {
		t.Fatalf("sent %+v", sent)
	}
	f.equal("corrected", must(f.store.Get(t.Context(), at(1).Positions[0])).Mark.Corrected, true)
	f.wantOpen(f.store, "a")

	again := must(f.store.Replay(t.Context(), at(1), o))
	f.equal("again", []any{again.Done, again.Skipped}, []any{0, []deadletter.Position{{Topic: f.dlt, Offset: 1}}})
}

func TestRateSpacesRecords(t *testing.T) {
	f := newFixture(t, 1)
	f.fill(11, 1)
	began := time.Now()
	must(f.store.Replay(t.Context(), everything, deadletter.ReplayOptions{Options: byAna, Rate: 50}))
	if took := time.Since(began); took < 190*time.Millisecond { // load can only make it longer
		t.Errorf("11 records at 50 a second took %v", took)
	}
	f.equal("sent", len(f.retries()), 11)
}

func TestPreviewChangesNothingAndPinsTheSelection(t *testing.T) {
	f := newFixture(t, 2)
	f.fill(8, 2)
	preview := must(f.store.Preview(t.Context(), everything))
	f.equal("count and sample", []int{preview.Count, len(preview.Sample)}, []int{8, 5})
	f.equal("sent", len(f.retries()), 0)
	f.write(f.route.Group, "unseen")
	f.equal("replayed", must(f.store.Replay(t.Context(), deadletter.Selection{All: true, AsOf: preview.AsOf}, replayAna)).Done, 8)
	f.wantOpen(f.store, "unseen")
}

func TestBadReplaysSendNothing(t *testing.T) {
	f := newFixture(t, 1)
	f.write(f.route.Group, "a")
	f.write("shipping", "b")
	for name, c := range map[string]struct {
		sel  deadletter.Selection
		o    deadletter.ReplayOptions
		want error
	}{
		"empty":         {deadletter.Selection{Filter: deadletter.Filter{State: deadletter.Open}}, replayAna, deadletter.ErrInvalid},
		"waiting":       {deadletter.Selection{All: true, Filter: deadletter.Filter{State: deadletter.Waiting}}, replayAna, deadletter.ErrInvalid},
		"all and some":  {deadletter.Selection{All: true, Positions: at(0).Positions}, replayAna, deadletter.ErrInvalid},
		"anonymous":     {everything, deadletter.ReplayOptions{}, deadletter.ErrInvalid},
		"long note":     {everything, deadletter.ReplayOptions{Options: deadletter.Options{By: "ana", Note: strings.Repeat("x", 1025)}}, deadletter.ErrInvalid},
		"rate":          {everything, deadletter.ReplayOptions{Options: byAna, Rate: math.NaN()}, deadletter.ErrInvalid},
		"value for all": {everything, deadletter.ReplayOptions{Options: byAna, Value: []byte{}}, deadletter.ErrInvalid},
		"foreign":       {at(0, 1), replayAna, deadletter.ErrNotFound},
		"past the end":  {at(0, 2), replayAna, deadletter.ErrNotFound},
	} {
		if _, err := f.store.Replay(t.Context(), c.sel, c.o); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	f.equal("sent", len(f.retries()), 0)
}

func TestOneStoreServesManyCallers(t *testing.T) {
	f := newFixture(t, 2)
	f.fill(50, 2)
	var callers errgroup.Group
	for range 3 {
		callers.Go(func() error { _, err := f.store.Replay(t.Context(), everything, replayAna); return err })
		callers.Go(func() error { _, err := f.store.Count(t.Context(), 0); return err })
		callers.Go(func() error { _, err := f.store.Summary(t.Context(), deadletter.Filter{}, 0); return err })
	}
	f.check(callers.Wait())
	f.equal("sent", len(f.retries()), 50)
	f.wantOpen(f.store)
}
