package wire_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func scan(t *testing.T, c *wire.Client, topic string, from, to int64) (values []string) {
	t.Helper()
	check(t, c.Scan(t.Context(), topic, 0, from, to, func(block *batch.Block) error {
		values = append(values, valuesOf(block)...)
		return nil
	}))
	return values
}

func TestScanKeepsToItsRangeAndTheLog(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	c, topic := connect(t, b.Cluster()), b.Topic("orders", 1)
	equal(t, scan(t, c, topic, 0, 5))
	write(t, c, topic, 0, "a", "b", "c")
	write(t, c, topic, 0, "d", "e", "f")
	equal(t, scan(t, c, topic, 1, 5), "b", "c", "d", "e")
	equal(t, scan(t, c, topic, 2, 2))
	equal(t, scan(t, c, topic, 4, math.MaxInt64), "e", "f")
	equal(t, scan(t, c, topic, 50, 60))

	var start kadm.Offsets
	start.AddOffset(topic, 0, 4, -1)
	check(t, must(kadm.NewClient(franz(t, b.Cluster())).DeleteRecords(t.Context(), start))(t).Error())
	equal(t, scan(t, c, topic, 0, 6), "e", "f")
	equal(t, scan(t, c, topic, 0, 3))
}

func TestScanSeesOnlyCommittedRecords(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	c, topic := connect(t, b.Cluster()), b.Topic("orders", 1)
	producer := franz(t, b.Cluster(), kgo.TransactionalID(b.Unique("tx")), kgo.DefaultProduceTopic(topic))
	for _, value := range []string{"aborted", "kept", "aborted", "kept", "open"} {
		check(t, producer.BeginTransaction())
		check(t, producer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		if value != "open" {
			check(t, producer.EndTransaction(t.Context(), value == "kept"))
		}
	}
	eventually(t, "the last marker", func() bool { return must(c.ListOffsets(t.Context(), topic, nil, wire.Latest))(t)[0] == 8 })
	equal(t, scan(t, c, topic, 0, 8), "kept", "kept")
	equal(t, scan(t, c, topic, 0, 9), "kept", "kept")
}

func TestScanFollowsTheLeaderAndStopsWhenTold(t *testing.T) {
	t.Parallel()
	f := newFake(t, 2)
	c := f.client()
	for range 12 {
		write(t, c, orders, 0, strings.Repeat("x", 400_000))
	}
	var next int64
	check(t, c.Scan(t.Context(), orders, 0, 0, 12, func(block *batch.Block) error {
		if block.Offset(0) != next {
			t.Errorf("got offset %d, want %d", block.Offset(0), next)
		}
		next += int64(block.Len())
		return f.MoveTopicPartition(orders, 0, 1-f.LeaderFor(orders, 0))
	}))
	if next != 12 {
		t.Fatalf("got %d of 12 records", next)
	}
	enough, calls := errors.New("enough"), 0
	if err := c.Scan(t.Context(), orders, 0, 0, 12, func(*batch.Block) error { calls++; return enough }); !errors.Is(err, enough) || calls != 1 {
		t.Fatalf("got %v after %d calls", err, calls)
	}
}

// script answers fetches of orders-0 with what data returns, unless it declines.
func script(f *fake, end int64, data func(offset int64) (_ []byte, ok bool)) {
	f.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		asked, _ := req.(*kmsg.FetchRequest)
		batches, ok := data(asked.Topics[0].Partitions[0].FetchOffset)
		res, _ := req.ResponseKind().(*kmsg.FetchResponse)
		res.Topics = []kmsg.FetchResponseTopic{{Topic: orders, Partitions: []kmsg.FetchResponseTopicPartition{
			{HighWatermark: end, LastStableOffset: end, RecordBatches: batches},
		}}}
		return res, nil, ok
	})
}

func withThreeRecords(t *testing.T) (*fake, *wire.Client) {
	f := newFake(t, 1)
	c := f.client()
	write(t, c, orders, 0, "a", "b", "c")
	return f, c
}

func TestScanEndsOnATailThatCompactionHasEmptied(t *testing.T) {
	t.Parallel()
	f, c := withThreeRecords(t)
	first := encode(t, "a")
	script(f, 3, func(offset int64) ([]byte, bool) { return map[int64][]byte{0: first}[offset], true })
	equal(t, scan(t, c, orders, 0, 3), "a")
}

func TestScanIsNotFooledByEmptyAnswers(t *testing.T) {
	t.Parallel()
	for _, end := range []int64{3, 0} { // a slow read from remote storage; a new leader that is behind
		f, c := withThreeRecords(t)
		empty := 0
		script(f, end, func(offset int64) ([]byte, bool) {
			empty++
			return nil, empty < 8 && (offset == 0 || end == 0)
		})
		equal(t, scan(t, c, orders, 0, 3), "a", "b", "c")
	}
}

func TestScanNamesACorruptBatch(t *testing.T) {
	t.Parallel()
	f, c := withThreeRecords(t)
	corrupt := encode(t, "a")
	corrupt[len(corrupt)-2]++
	script(f, 3, func(int64) ([]byte, bool) { return corrupt, true })
	err := c.Scan(t.Context(), orders, 0, 0, 3, func(*batch.Block) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "orders-0@0") {
		t.Fatalf("got %v", err)
	}
}
