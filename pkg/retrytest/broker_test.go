package retrytest_test

import (
	"reflect"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestAwaitReturnsTheBytesProduced(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	topic := b.Topic("orders", 3)
	if got := b.Await(topic, 0); len(got) != 0 {
		t.Fatalf("a new topic holds %v", got)
	}
	want := []kafka.Message{
		{Partition: 0, Key: []byte{}, Value: nil},
		{Partition: 2, Key: nil, Value: []byte{}},
		{Partition: 2, Key: []byte("k"), Value: []byte("v"), Headers: []kafka.Header{{Key: "h"}, {Key: "h", Value: []byte{}}}},
	}
	b.Produce(topic, want[1], want[2], want[0])

	var got []kafka.Message
	for _, m := range b.Await(topic, 1) {
		got = append(got, kafka.Message{Partition: m.Partition, Key: m.Key, Value: m.Value, Headers: m.Headers})
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v\nwant %#v", got, want)
	}
}

func TestAwaitSeesOnlyCommittedRecords(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	topic := b.Topic("orders", 1)
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Cluster().Brokers...), kgo.TransactionalID(b.Unique("tx")), kgo.DefaultProduceTopic(topic))
	must(t, err)
	defer client.Close()
	transact := func(value string, end kgo.TransactionEndTry) {
		must(t, client.BeginTransaction())
		must(t, client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		must(t, client.EndTransaction(t.Context(), end))
	}
	transact("aborted", kgo.TryAbort)
	transact("committed", kgo.TryCommit)
	transact("aborted", kgo.TryAbort)

	if got := b.Await(topic, 1); len(got) != 1 || string(got[0].Value) != "committed" {
		t.Errorf("got %v, want the committed record alone", got)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
