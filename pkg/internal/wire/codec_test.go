package wire

import (
	"bufio"
	"bytes"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	fetchAsked   = []FetchPartition{{Topic: "a", Partition: 1}, {Topic: "b"}, {Topic: "a"}}
	produceAsked = []ProducePartition{{Topic: "a", Partition: 1}, {Topic: "a"}}
)

func readerOf(body []byte) *reader {
	return &reader{in: bufio.NewReaderSize(bytes.NewReader(body), bufferSize), left: len(body)}
}

func fetchResponse(version int16) []byte {
	return (&kmsg.FetchResponse{Version: version, Topics: []kmsg.FetchResponseTopic{{Topic: "a", Partitions: []kmsg.FetchResponseTopicPartition{
		{Partition: 0, ErrorCode: int16(kafka.NotLeaderForPartition)},
		{
			Partition: 1, HighWatermark: 9, LastStableOffset: 8, LogStartOffset: 2, RecordBatches: []byte("data"),
			AbortedTransactions: []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: 5, FirstOffset: 3}},
		},
	}}}}).AppendTo(nil)
}

func produceResponse(version int16) []byte {
	return (&kmsg.ProduceResponse{Version: version, ThrottleMillis: 3, Topics: []kmsg.ProduceResponseTopic{{Topic: "a", Partitions: []kmsg.ProduceResponseTopicPartition{
		{Partition: 0, BaseOffset: 7},
		{Partition: 1, ErrorCode: int16(kafka.InvalidRecord), ErrorRecords: []kmsg.ProduceResponseTopicPartitionErrorRecord{{ErrorMessage: new("no key")}}},
	}}}}).AppendTo(nil)
}

func TestReadFetchMatchesAnswersToQuestions(t *testing.T) {
	t.Parallel()
	got := make([]Fetched, 3)
	if _, answers, err := readFetch(readerOf(fetchResponse(11)), 11, fetchAsked, got); err != nil || answers != 2 {
		t.Fatal(answers, err)
	}
	if f := got[0]; f.Err != nil || f.Start != 2 || f.End != 8 || string(f.Data) != "data" || f.Aborted[0].ProducerID != 5 || f.Aborted[0].FirstOffset != 3 {
		t.Errorf("got %+v", f)
	}
	if !errors.Is(got[1].Err, errUnanswered) || !errors.Is(got[2].Err, kafka.NotLeaderForPartition) {
		t.Errorf("got %v and %v", got[1].Err, got[2].Err)
	}
	if _, _, err := readFetch(readerOf(fetchResponse(11)), 11, fetchAsked[:2], got); !errors.Is(err, errMalformed) {
		t.Errorf("an answer to no question gave %v", err)
	}
}

func TestReadProduceKeepsTheBrokersExplanation(t *testing.T) {
	t.Parallel()
	got := make([]Produced, 2)
	throttle, err := readProduce(readerOf(produceResponse(8)), 8, produceAsked, got)
	if err != nil || throttle.Milliseconds() != 3 || got[1] != (Produced{Offset: 7}) ||
		!errors.Is(got[0].Err, kafka.InvalidRecord) || !strings.Contains(got[0].Err.Error(), "no key") {
		t.Fatal(got, throttle, err)
	}
}

func TestEveryCutOffResponseIsAnError(t *testing.T) {
	t.Parallel()
	cutOff := func(body []byte, read func(*reader) error) {
		for n := range body {
			lost := readerOf(body[:n]) // by the connection, not the broker
			lost.left = len(body)
			if read(readerOf(body[:n])) == nil || read(lost) == nil {
				t.Errorf("%d of %d bytes passed", n, len(body))
			}
		}
	}
	cutOff(fetchResponse(11), func(r *reader) error {
		_, _, err := readFetch(r, 11, fetchAsked, make([]Fetched, 3))
		return err
	})
	cutOff(produceResponse(8), func(r *reader) error {
		_, err := readProduce(r, 8, produceAsked, make([]Produced, 2))
		return err
	})
}

func TestAwaitRefusesAFrameThatIsNotOurs(t *testing.T) {
	t.Parallel()
	for _, frame := range []string{"HTTP/1.1 400", "\x7f\xff\xff\xff\x00\x00\x00\x00", "\xff\xff\xff\xff\x00\x00\x00\x00", "\x00\x00\x00\x04\x00\x00\x00\x09"} {
		c := &conn{in: bufio.NewReader(strings.NewReader(frame)), out: bufio.NewWriter(nil)}
		if _, err := c.await(math.MaxInt32 / 2); !errors.Is(err, errMalformed) {
			t.Errorf("%q gave %v", frame, err)
		}
	}
}

func FuzzReadFetch(f *testing.F) {
	f.Add(fetchResponse(7), int16(7))
	f.Add(fetchResponse(11), int16(11))
	f.Fuzz(func(t *testing.T, body []byte, version int16) {
		got := make([]Fetched, len(fetchAsked))
		_, _, err := readFetch(readerOf(body), version, fetchAsked, got)
		size := 0
		for _, f := range got {
			size += cap(f.Data) + 16*cap(f.Aborted)
		}
		if size > len(body) {
			t.Fatalf("%d bytes of input made %d of output", len(body), size)
		}
		if theirs := (kmsg.FetchResponse{Version: version}); err == nil && version >= 7 && version <= 11 && theirs.ReadFrom(body) == nil {
			last := map[place][]byte{}
			for _, topic := range theirs.Topics {
				for _, p := range topic.Partitions {
					last[place{topic.Topic, p.Partition}] = p.RecordBatches
				}
			}
			for _, f := range got {
				if want := last[place{f.Topic, f.Partition}]; !bytes.Equal(f.Data, want) {
					t.Fatalf("got %q where franz-go reads %q", f.Data, want)
				}
			}
		}
	})
}

func FuzzReadProduce(f *testing.F) {
	f.Add(produceResponse(5), int16(5))
	f.Add(produceResponse(8), int16(8))
	f.Fuzz(func(t *testing.T, body []byte, version int16) {
		got := make([]Produced, len(produceAsked))
		_, err := readProduce(readerOf(body), version, produceAsked, got)
		if theirs := (kmsg.ProduceResponse{Version: version}); err == nil && version >= 5 && version <= 8 && theirs.ReadFrom(body) == nil {
			stored := map[place]bool{}
			for _, topic := range theirs.Topics {
				for _, p := range topic.Partitions {
					stored[place{topic.Topic, p.Partition}] = p.ErrorCode == 0
				}
			}
			for i, p := range got {
				if (p.Err == nil) != stored[produceAsked[i].place()] {
					t.Fatalf("answer %d is %+v, and franz-go disagrees", i, p)
				}
			}
		}
	})
}

func FuzzReadTopicIDs(f *testing.F) {
	f.Add((&kmsg.MetadataResponse{
		Version: idsVersion, Brokers: []kmsg.MetadataResponseBroker{{Host: "h"}},
		Topics: []kmsg.MetadataResponseTopic{{Topic: new("a"), TopicID: [16]byte{1}, Partitions: []kmsg.MetadataResponseTopicPartition{{ISR: []int32{1}}}}},
	}).AppendTo(nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		ids, err := readTopicIDs(flexible{readerOf(append([]byte{0}, body...))})
		if theirs := (kmsg.MetadataResponse{Version: idsVersion}); err == nil && len(ids) == 1 && theirs.ReadFrom(body) == nil && len(theirs.Topics) == 1 {
			if topic := theirs.Topics[0]; topic.Topic != nil && ids[*topic.Topic].UUID != topic.TopicID {
				t.Fatalf("got %x, and franz-go disagrees", ids)
			}
		}
	})
}
