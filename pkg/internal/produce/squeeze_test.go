package produce_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/compress/zstd"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

var small = map[string]string{"max.message.bytes": "10000"}

func shedTrace(h batch.Headers) (rest batch.Headers) {
	rest.AddAll(h, func(key []byte) bool { return string(key) != "trace" })
	return rest
}

func traced(value, trace []byte) batch.Record {
	r := batch.Record{Value: value}
	r.Headers.AddString("user", "ann")
	r.Headers.Add("trace", trace)
	return r
}

func TestLargeRecordIsCompressedBeforeItSheds(t *testing.T) {
	t.Parallel()
	b, s, topic := onBroker(t, 1, options{Shed: shedTrace}, small)
	value := bytes.Repeat([]byte("order "), 500_000)
	s.send(topic, 0, nil, 0)
	s.Send(topic, 0, traced(value, noise(100)), 1)
	s.Send(topic, 0, traced(value, noise(20_000)), 2)
	s.send(topic, 0, nil, 3)
	s.finish(0, 1, 2, 3)
	stored := b.Await(topic, 4)
	if whole, shed := stored[1], stored[2]; !bytes.Equal(whole.Value, value) || !bytes.Equal(shed.Value, value) ||
		len(whole.Headers) != 2 || len(shed.Headers) != 1 || len(s.stalls) > 0 {
		t.Fatalf("stored with %d and %d headers; stalled: %v", len(whole.Headers), len(shed.Headers), s.stalls)
	}
}

func TestRecordThatFitsOnlyAtAStrongLevel(t *testing.T) {
	t.Parallel()
	var value []byte
	random := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		value = fmt.Appendf(value, `{"item":%d,"count":%d,"price":%d},`, random.IntN(20), random.IntN(3), random.IntN(20))
	}
	var b batch.Builder
	b.Add(batch.Record{Value: value})
	strong, err := b.FinishWith(&zstd.Codec{Level: 19})
	check(t, err)
	limit := len(strong) + 200
	if usual, _ := b.Finish(compress.Zstd); len(usual) <= limit {
		t.Fatalf("the level makes no difference to this value: %d and %d bytes", len(usual), len(strong))
	}
	fake, s := onFake(t, options{})
	s.set(orders, "max.message.bytes", strconv.Itoa(limit))
	requests, _ := watch(t, fake, nil)
	s.send(orders, 0, value, 0)
	if s.finish(0); len(requests) != 3 {
		t.Fatalf("took %d requests, want three: uncompressed, zstd, and strong zstd", len(requests))
	}
}

func TestRecordThatNeverFitsGoesWholeOnceTheLimitIsRaised(t *testing.T) {
	t.Parallel()
	b, s, topic := onBroker(t, 1, options{Shed: shedTrace}, small)
	s.Send(topic, 0, traced(noise(20_000), noise(100)), 1)
	s.send(topic, 0, nil, 0)
	s.awaitStalled(1, 2, kafka.MessageSizeTooLarge)
	equal(t, s.awaitAcked(1), 0)
	s.set(topic, "max.message.bytes", "30000")
	s.finish(0, 1)
	if m := b.Await(topic, 2)[1]; !bytes.Equal(m.Value, noise(20_000)) || len(m.Headers) != 2 {
		t.Fatalf("stored %d bytes and %d headers", len(m.Value), len(m.Headers))
	}
}

func TestEveryCodecIsTriedForABrokerThatRecompresses(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	for i, own := range []compress.Compression{compress.Gzip, compress.Snappy, compress.Lz4, compress.Zstd} {
		fault := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.MessageTooLarge, Count: -1, When: func(r kmsg.Request) bool {
			req, _ := r.(*kmsg.ProduceRequest)
			var sent kmsg.RecordBatch
			return sent.ReadFrom(req.Topics[0].Partitions[0].Records) != nil || sent.Attributes&7 != int16(own)
		}})
		s.send(orders, 0, make([]byte, 5000), i)
		s.awaitAcked(i + 1)
		fault.Remove()
	}
	if len(s.stalls) > 0 {
		t.Fatalf("stalled: %v", s.stalls)
	}
}

func TestHugeRecordIsNeverSentUncompressed(t *testing.T) {
	t.Parallel()
	fake, s := onFake(t, options{})
	requests, _ := watch(t, fake, nil)
	s.send(orders, 0, make([]byte, 33<<20), 0)
	if s.finish(0); len(requests) != 1 {
		t.Fatalf("took %d requests", len(requests))
	}
}
