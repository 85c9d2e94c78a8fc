//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

// feed writes a workload's records to the main topic.
type feed struct {
	w       workload
	json    bool
	client  *kgo.Client
	noise   *rand.ChaCha8
	headers []kgo.RecordHeader
	keys    []int32
	sent    []int64 // when each record left, in microseconds
}

func newFeed(brokers []string, topic string, w workload, json bool) (*feed, error) {
	opts := []kgo.Opt{
		kgo.SeedBrokers(brokers...),
		kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(codecs[w.codec]),
		kgo.ProducerLinger(0),
	}
	if w.perBatch > 0 {
		opts = append(opts, kgo.ManualFlushing(), kgo.MaxBufferedRecords(w.perBatch*w.partitions+1))
	} else {
		batchBytes := max(64<<10, w.valueBytes+64*w.headers+1024)
		opts = append(opts, kgo.ProducerBatchMaxBytes(int32(batchBytes)), kgo.MaxBufferedRecords(100_000), kgo.MaxBufferedBytes(64<<20))
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return nil, err
	}
	f := &feed{w: w, json: json, client: client, noise: rand.NewChaCha8([32]byte{}), keys: w.drawKeys(), sent: make([]int64, w.total())}
	for i := range w.headers {
		f.headers = append(f.headers, kgo.RecordHeader{Key: fmt.Sprintf("x-header-%d", i), Value: []byte("0123456789abcdef")})
	}
	return f, nil
}

// send writes the records [from, to), at the workload's rate if it has one.
func (f *feed) send(ctx context.Context, from, to int) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	acked := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(fmt.Errorf("produce: %w", err))
		}
	}
	flush := func() { acked(nil, f.client.Flush(ctx)) }
	batched := make([]int, f.w.partitions)
	start := time.Now()
	for seq := from; seq < to && ctx.Err() == nil; seq++ {
		if f.w.rate > 0 {
			time.Sleep(time.Duration(seq-from)*time.Second/time.Duration(f.w.rate) - time.Since(start))
		}
		r := f.record(seq)
		if f.w.perBatch > 0 && batched[r.Partition] == f.w.perBatch {
			flush()
			clear(batched)
		}
		batched[r.Partition]++
		f.sent[seq] = time.Now().UnixMicro()
		f.client.Produce(ctx, r, acked)
	}
	flush()
	return context.Cause(ctx)
}

func (f *feed) record(seq int) *kgo.Record {
	r := &kgo.Record{Partition: int32(seq % f.w.partitions), Value: f.value(seq), Headers: f.headers}
	if key := f.keys[seq]; key != noKey {
		r.Key, r.Partition = fmt.Appendf(nil, "order-%010d", key), key%int32(f.w.partitions)
	}
	return r
}

// value is random bytes. Under a codec half of it is constant, or the producer would not compress it.
func (f *feed) value(seq int) []byte {
	value := make([]byte, f.w.valueBytes)
	random := value
	if f.w.codec != "none" {
		random = value[:len(value)/2]
	}
	_, _ = f.noise.Read(random) // It cannot fail.
	job := f.w.job(seq)
	if !f.json {
		job.Put(value)
		return value
	}
	doc := fmt.Appendf(make([]byte, 0, len(value)), `{"seq":%d,"fails":%d,"hangs":%t,"note":"`, job.Seq, job.Fails, job.Hangs)
	for _, b := range value[:max(0, len(value)-len(doc)-2)] {
		doc = append(doc, 'a'+b%26)
	}
	return append(doc, `"}`...)
}
