package deadletter_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/topology"
)

func TestPagesAreNewestFirstAndIgnoreArrivals(t *testing.T) {
	f := newFixture(t, 3)
	f.fill(100, 3)
	var got, want []string
	for i := 99; i >= 0; i-- {
		want = append(want, fmt.Sprint(i))
	}
	pages := 0
	for query := (deadletter.Query{Limit: 20}); pages == 0 || query.Cursor != ""; pages++ {
		page := must(f.store.List(t.Context(), query))
		got, query.Cursor = append(got, keysOf(page.Letters)...), page.Next
		f.fill(3, 3)
	}
	f.equal("keys", got, want)
	f.equal("pages, with no empty one at the end", pages, 5)
	for group := range must(f.admin.ListGroups(t.Context())) {
		if f.route.Owns(group) {
			t.Errorf("browsing made the group %s", group)
		}
	}
}

func TestFirstPageReadsLittle(t *testing.T) {
	f := newFixture(t, 2)
	f.fill(5000, 2)
	page := must(f.store.List(t.Context(), deadletter.Query{Limit: 10}))
	if page.Scanned > 200 || page.Total != 5000 || page.Partial || len(page.Letters) != 10 {
		t.Errorf("got %d letters with %+v", len(page.Letters), page.Coverage)
	}
}

func TestPartialPagesStillFindEverything(t *testing.T) {
	f := newFixture(t, 2)
	f.write(f.route.Group, "needle")
	f.fill(200, 2)
	query := deadletter.Query{Filter: deadletter.Filter{Key: "needle"}, Limit: 30, Budget: time.Nanosecond}
	page := must(f.store.List(t.Context(), query))
	f.equal("first page", page.Coverage, deadletter.Coverage{Scanned: 60, Total: 201, Partial: true})
	var found []string
	for page.Next != "" {
		query.Cursor = page.Next
		page = must(f.store.List(t.Context(), query))
		found = append(found, keysOf(page.Letters)...)
	}
	f.equal("found", found, []string{"needle"})
	f.equal("last page is partial", page.Partial, false)
}

func TestFilters(t *testing.T) {
	f := newFixture(t, 1, func(r *topology.Route) { r.DeadLetters = []string{"validation"} })
	routed := f.route.DeadLetter("validation").Topic
	f.Produce(f.dlt,
		f.letter(f.route.Group, 0, "a", "Card 17 DECLINED"),
		f.letter("shipping", 0, "foreign", "card 18 declined"),
		f.letter("", 0, "b", "Zahlung ÜBERFÄLLIG"),
		kafka.Message{Key: []byte("bare"), Time: f.start.Add(3 * time.Second)},
	)
	f.written++
	f.Produce(routed, f.letter(f.route.Group, 0, "c", "Card 19 DECLINED"))
	a := must(f.store.Get(t.Context(), deadletter.Position{}))
	cause := must(f.store.Summary(t.Context(), deadletter.Filter{Key: "a"}, 0)).Causes[0].ID

	for _, c := range []struct {
		filter deadletter.Filter
		want   []string
	}{
		{deadletter.Filter{}, []string{"c", "bare", "b", "a"}},
		{deadletter.Filter{Key: "b"}, []string{"b"}},
		{deadletter.Filter{Key: "foreign"}, nil},
		{deadletter.Filter{Contains: `:"c"`}, []string{"c"}},
		{deadletter.Filter{Error: "declineD"}, []string{"c", "a"}},
		{deadletter.Filter{Error: "überfällig"}, []string{"b"}},
		{deadletter.Filter{Error: "payments.Error", Topic: f.dlt}, []string{"b", "a"}},
		{deadletter.Filter{Reason: "Exhausted"}, []string{"c", "b", "a"}},
		{deadletter.Filter{Since: f.start.Add(2 * time.Second), Until: f.start.Add(4 * time.Second)}, []string{"bare", "b"}},
		{deadletter.Filter{Cause: cause}, []string{"c", "a"}},
		{deadletter.Filter{ID: a.ID}, []string{"a"}},
		{deadletter.Filter{Topic: routed}, []string{"c"}},
		{deadletter.Filter{State: deadletter.Replayed | deadletter.Dismissed}, nil},
	} {
		f.equal(fmt.Sprintf("%+v", c.filter), f.keys(f.store, c.filter), c.want)
	}
}

func TestBadQueriesAreRefused(t *testing.T) {
	f := newFixture(t, 1)
	for _, query := range []deadletter.Query{
		{Limit: -1},
		{Limit: deadletter.MaxLimit + 1},
		{Cursor: "nonsense"},
		{Filter: deadletter.Filter{Cause: "timeout"}},
		{Filter: deadletter.Filter{Topic: f.route.Topic}},
		{Filter: deadletter.Filter{Since: f.start, Until: f.start}},
	} {
		if _, err := f.store.List(t.Context(), query); !errors.Is(err, deadletter.ErrInvalid) {
			t.Errorf("%+v: got %v", query, err)
		}
	}
}

func TestGet(t *testing.T) {
	f := newFixture(t, 1)
	f.write(f.route.Group, "a")
	f.write("shipping", "b")
	l := must(f.store.Get(t.Context(), deadletter.Position{}))
	f.equal("user headers", l.UserHeaders(), []deadletter.Header{{Key: []byte("traceparent"), Value: []byte("00-ab-cd-01")}})
	l.Headers = nil
	origin := f.start.Add(-time.Minute)
	f.equal("letter", l, deadletter.Letter{
		Version: 1, Position: deadletter.Position{Topic: f.dlt}, State: deadletter.Open,
		ID:   fmt.Sprintf("%s-0@1-%d", f.route.Topic, origin.UnixMilli()),
		Time: f.start, Timestamp: f.start.UnixMilli(), Group: f.route.Group,
		Origin:   &deadletter.Origin{Position: deadletter.Position{Topic: f.route.Topic, Offset: 1}, Time: origin},
		Attempts: 3, FirstFailure: f.start.Add(-50 * time.Second),
		Reason: "exhausted", ErrorType: "*payments.Error", Error: "card declined",
		Key: []byte("a"), Value: []byte(`{"order":"a"}`),
	})
	for _, p := range []deadletter.Position{{Offset: 1}, {Offset: 2}, {Partition: 1}} {
		if _, err := f.store.Get(t.Context(), p); !errors.Is(err, deadletter.ErrNotFound) {
			t.Errorf("%s: got %v", p, err)
		}
	}
}

func TestSpringRecords(t *testing.T) {
	f := newFixture(t, 1)
	spring := func(key, prefix string) kafka.Message {
		return kafka.Message{Key: []byte(key), Headers: []kafka.Header{
			{Key: prefix + "exception-fqcn", Value: []byte("org.springframework.kafka.listener.ListenerExecutionFailedException")},
			{Key: prefix + "exception-cause-fqcn", Value: []byte("java.lang.IllegalStateException")},
			{Key: prefix + "exception-message", Value: []byte("Listener failed; no stock for " + key)},
			{Key: prefix + "original-topic", Value: []byte(f.route.Topic)},
			{Key: prefix + "original-partition", Value: []byte{0, 0, 0, 0}},
			{Key: prefix + "original-offset", Value: []byte{0, 0, 0, 0, 0, 0, 0, 42}},
			{Key: "kafka_dlt-original-consumer-group", Value: []byte(f.route.Group)},
		}}
	}
	f.Produce(f.dlt, spring("sku-1", "kafka_"), spring("sku-2", "kafka_dlt-"))
	causes := must(f.store.Summary(t.Context(), deadletter.Filter{}, 0)).Causes
	f.equal("causes", len(causes), 1)
	f.equal("cause", []any{causes[0].Count, causes[0].ErrorType, causes[0].Pattern}, []any{2, "java.lang.IllegalStateException", "Listener failed; no stock for *"})
	for offset := range int64(2) {
		f.equal("origin offset", must(f.store.Get(t.Context(), deadletter.Position{Offset: offset})).Origin.Offset, int64(42))
	}
}

func TestTransactionMarkersAtTheEnd(t *testing.T) {
	f := newFixture(t, 1)
	client := f.client(kgo.TransactionalID(f.Unique("tx")))
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		f.check(client.BeginTransaction())
		f.produceWith(client, f.letter("", 0, fmt.Sprint(end), ""))
		f.check(client.EndTransaction(t.Context(), end))
	}
	f.await(func() bool { return must(f.store.Count(t.Context(), 0)).Total == 4 })
	f.wantOpen(f.store, "true")
	f.equal("replayed", must(f.store.Replay(t.Context(), everything, replayAna)).Done, 1)
	f.wantOpen(f.store)
}

func TestAMissingTopicIsNamedAndAClosedStoreIsNoZero(t *testing.T) {
	f := newFixture(t, 1)
	route := f.route
	route.Names = topology.SpringNames()
	store := must(deadletter.New(f.Cluster(), route))
	page := must(store.List(t.Context(), deadletter.Query{}))
	if !slices.Equal(page.Missing, []string{route.Topic + "-dlt"}) {
		t.Errorf("missing: got %v", page.Missing)
	}
	store.Close()
	if _, err := store.Count(t.Context(), 0); err == nil {
		t.Error("counted without a connection")
	}
}
