package deadletter_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

func TestSummary(t *testing.T) {
	f := newFixture(t, 2)
	var letters []kafka.Message
	for i := range 100 {
		failure := fmt.Sprintf("order-%d timed out after %dms", i, 7*i)
		if i%10 == 9 {
			failure = "out of stock"
		}
		letters = append(letters, f.letter(f.route.Group, i%2, "k", failure))
	}
	f.Produce(f.dlt, append(letters, f.letter("shipping", 0, "k", "not ours"))...)

	s := must(f.store.Summary(t.Context(), deadletter.Filter{}, 0))
	f.equal("totals", []any{s.Count, s.Reasons, s.Coverage}, []any{100, map[string]int{"exhausted": 100}, deadletter.Coverage{Scanned: 101, Total: 101}})
	f.equal("causes", len(s.Causes), 2)
	f.equal("top cause", s.Causes[0], deadletter.Cause{
		ID: s.Causes[0].ID, ErrorType: "*payments.Error", Pattern: "* timed out after *", Count: 90,
		FirstSeen: f.start, LastSeen: f.start.Add(98 * time.Second),
		Example: "order-98 timed out after 686ms", Newest: deadletter.Position{Topic: f.dlt, Offset: 49},
	})
	f.equal("buckets", len(s.Histogram), 20)
	f.equal("second bucket", s.Histogram[1], deadletter.Bucket{Start: f.start.Add(5 * time.Second), End: f.start.Add(10 * time.Second), Count: 5})
}

func TestSummaryBoundsItsCauses(t *testing.T) {
	f := newFixture(t, 1)
	var letters []kafka.Message
	for i := range 1100 {
		letters = append(letters, f.letter("", 0, "k", strings.Repeat("x", i%40+1)+" "+strings.Repeat("y", i/40+1)))
	}
	f.Produce(f.dlt, letters...)
	causes := must(f.store.Summary(t.Context(), deadletter.Filter{}, 0)).Causes
	f.equal("causes and the overflow", []any{len(causes), causes[1000].Count, causes[1000].ID}, []any{1001, 100, ""})
}

func TestPartialSummaryCoversTheNewest(t *testing.T) {
	f := newFixture(t, 1)
	f.Produce(f.dlt, append(make([]kafka.Message, 40_000), f.letter("", 0, "k", "the newest"))...)
	s := must(f.store.Summary(t.Context(), deadletter.Filter{}, time.Nanosecond))
	if !s.Partial || int64(s.Count) != s.Scanned || s.Scanned >= s.Total || s.Causes[1].Pattern != "the newest" {
		t.Errorf("got %d records in %+v with %+v", s.Count, s.Causes, s.Coverage)
	}
}
