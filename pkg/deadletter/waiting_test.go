package deadletter_test

import (
	"errors"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/hold"
	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/topology"
)

func TestWaitingRetries(t *testing.T) {
	f := newFixture(t, 1)
	first, second := f.route.TierAfter(1), f.route.TierAfter(2)
	for _, key := range []string{"committed", "waiting", "done", "last"} {
		f.Produce(first.Topic, f.letter(f.route.Group, 0, key, ""))
	}
	f.Produce(first.Topic, f.letter("shipping", 0, "foreign", ""))
	f.commit(first.Group, first.Topic, 1, progress.Encode(1, progress.Progress{Done: []progress.Range{{From: 2, To: 3}}}))
	f.Produce(second.Topic, f.letter(f.route.Group, 0, "spring-did-it", ""), f.letter("", 0, "later", ""))
	f.commit(f.route.Group, second.Topic, 1, "")
	f.write(f.route.Group, "dead")

	f.equal("waiting", f.keys(f.store, deadletter.Filter{State: deadletter.Waiting}), []string{"later", "last", "waiting"})
	f.equal("both", f.keys(f.store, deadletter.Filter{State: deadletter.Waiting | deadletter.Open}), []string{"dead", "later", "last", "waiting"})
	l := must(f.store.Get(t.Context(), deadletter.Position{Topic: first.Topic, Offset: 1}))
	f.equal("state and due time", []any{l.State, l.Due}, []any{deadletter.Waiting, f.start.Add(time.Second)})
	if _, err := f.store.Get(t.Context(), deadletter.Position{Topic: first.Topic, Offset: 2}); !errors.Is(err, deadletter.ErrNotFound) {
		t.Errorf("a finished retry: got %v", err)
	}
}

func TestRecordsHeldByStrictOrder(t *testing.T) {
	f := newFixture(t, 1)
	waiting := deadletter.Filter{State: deadletter.Waiting}
	f.equal("before there is a hold topic", f.keys(f.store, waiting), []string(nil))
	_, _, err := topology.Provision(t.Context(), f.Cluster(), f.route, topology.Options{Strict: true})
	f.check(err)
	store := func(r batch.Record) { f.Produce(f.route.HoldTopic(), kafka.Message{Key: r.Key, Value: r.Value}) }
	put := func(key string, seq int64, value string) {
		store(hold.Put(hold.ID{Key: hold.KeyOf([]byte(key)), Seq: seq}, batch.Record{Key: []byte(key), Value: []byte(value)}))
	}
	put("order-1", 1, "first try")
	put("order-1", 2, "follower")
	put("settled", 3, "gone")
	store(hold.Delete(hold.ID{Key: hold.KeyOf([]byte("settled")), Seq: 3}, 0))
	put("order-1", 1, "second try")

	var values []string
	for _, l := range must(f.store.List(t.Context(), deadletter.Query{Filter: waiting})).Letters {
		values = append(values, string(l.Value))
	}
	f.equal("held", values, []string{"second try", "follower"})
	l := must(f.store.Get(t.Context(), deadletter.Position{Topic: f.route.HoldTopic(), Offset: 1}))
	f.equal("by position", []any{l.State, string(l.Key)}, []any{deadletter.Waiting, "order-1"})
	waiting.Key = "settled"
	f.equal("by key", f.keys(f.store, waiting), []string(nil))
}
