package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

const feedEvery = 200 * time.Millisecond

// feed produces a route's records, and keeps a ledger of those that were acknowledged.
type feed struct {
	route
	seed    uint64
	brokers []string
	sent    atomic.Int64 // the last ID

	mu     sync.Mutex
	ledger []audit.Record
	err    error
}

// record draws a record: some have no key, a hot key, a null or empty value, a large one, or odd headers.
func (f *feed) record(id int64) *kgo.Record {
	random := rand.New(rand.NewPCG(f.seed, uint64(id)))
	r := &kgo.Record{
		Topic: f.Topic, Key: fmt.Append(nil, "key-", random.IntN(f.keys)), Value: make([]byte, 1+random.IntN(200)),
		Headers: []kgo.RecordHeader{{Key: audit.IDHeader, Value: strconv.AppendInt(nil, id, 10)}},
	}
	switch n := random.IntN(1000); {
	case n < 2:
		r.Key = []byte("hot")
	case n < 3:
		r.Key = []byte{}
	case n < 50 && !f.Compacted:
		r.Key = nil
	}
	switch n := random.IntN(1000); {
	case n < 1:
		r.Value = make([]byte, 50_000)
	case n < 10:
		r.Value = nil
	case n < 20:
		r.Value = []byte{}
	case n < 100:
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: "twice"}, kgo.RecordHeader{Key: "twice", Value: []byte{}},
			kgo.RecordHeader{Key: "binary", Value: []byte{0xff, 0, byte(n)}})
	}
	for i := range r.Value {
		r.Value[i] = byte(random.Uint32())
	}
	return r
}

func (f *feed) client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(f.brokers...), kgo.ProducerBatchCompression(f.compression),
		kgo.MetadataMinAge(500*time.Millisecond), kgo.MetadataMaxAge(3*time.Second), kgo.UnknownTopicRetries(-1),
		kgo.MaxBufferedRecords(1<<20))...)
}

// send produces records until the last ID is upTo.
func (f *feed) send(client *kgo.Client, upTo int64) {
	for f.sent.Load() < upTo {
		client.Produce(context.Background(), f.record(f.sent.Add(1)), func(r *kgo.Record, err error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			if err == nil {
				f.ledger = append(f.ledger, audit.RecordOf(r))
			} else if !f.Transactional {
				f.err = fmt.Errorf("produce to %s: %w", f.Topic, err)
			}
		})
	}
}

// run produces the route's share of rate records a second until enough is closed, and returns once they are stored.
func (f *feed) run(ctx context.Context, rate float64, enough <-chan struct{}) error {
	began, first := time.Now(), f.sent.Load()
	due := func() int64 { return first + int64(time.Since(began).Seconds()*rate*f.share) }
	more := func() bool {
		select {
		case <-enough:
			return false
		default:
			return sleep(ctx, feedEvery)
		}
	}
	if f.Transactional {
		var producers errgroup.Group
		for n := range uint64(2) { // so that transactions interleave
			producers.Go(func() error { return f.transact(ctx, n, due, more) })
		}
		return producers.Wait()
	}
	client, err := f.client()
	if err != nil {
		return err
	}
	defer client.Close()
	for more() {
		f.send(client, due())
	}
	if err := client.Flush(ctx); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// transact produces in transactions and aborts one in five. After an error a new client fences the old one.
func (f *feed) transact(ctx context.Context, n uint64, due func() int64, more func() bool) error {
	random := rand.New(rand.NewPCG(f.seed, n))
	for ctx.Err() == nil {
		client, err := f.client(kgo.TransactionalID(fmt.Sprint("feed-", n)), kgo.TransactionTimeout(20*time.Second))
		if err != nil {
			return err
		}
		for going := true; err == nil; {
			if !going {
				client.Close()
				return nil
			}
			if err = client.BeginTransaction(); err != nil {
				break
			}
			f.send(client, due())
			going = more()
			if err = client.Flush(ctx); err == nil {
				err = client.EndTransaction(ctx, random.IntN(5) > 0)
			}
		}
		client.Close()
		sleep(ctx, feedEvery)
	}
	return ctx.Err()
}

// compact writes each key many times, and waits until the log cleaner has left gaps for the workers to find.
func (f *feed) compact(ctx context.Context, kafka audit.Kafka) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	defer client.Close()
	f.send(client, int64(10*f.keys))
	return await(ctx, func(ctx context.Context) error {
		f.send(client, f.sent.Load()+10) // only a write closes a segment
		if err := client.Flush(ctx); err != nil {
			return err
		}
		spans, err := kafka.Extent(ctx, f.Topic)
		if err != nil {
			return err
		}
		var kept int64
		if err := kafka.Read(ctx, spans, func(*kgo.Record) { kept++ }); err != nil || kept < f.sent.Load() {
			return err
		}
		return fmt.Errorf("%s is not compacted", f.Topic)
	})
}
