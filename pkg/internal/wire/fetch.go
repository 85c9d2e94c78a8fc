package wire

import (
	"context"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// FetchPartition asks for the records of a partition from Offset on.
type FetchPartition struct {
	Topic     string
	Partition int32
	Offset    int64
	MaxBytes  int32
}

func (p FetchPartition) place() place { return place{p.Topic, p.Partition} }

// FetchRequest asks one broker for committed records. The broker fills the partitions in order, and
// exceeds the byte limits only to return the response's first batch whole.
type FetchRequest struct {
	MaxWait    time.Duration // how long the broker waits if it has no data
	MaxBytes   int32
	Partitions []FetchPartition // each at most once
}

// Fetched is the answer for one partition. If Err is set, the fields after it mean nothing.
type Fetched struct {
	Topic      string
	Partition  int32
	Err        error
	Start, End int64 // the log's first offset and its last stable offset
	Aborted    []batch.Aborted
	Data       []byte // record batches, the last perhaps cut off, in an allocation of their own
}

// Fetch returns an answer for each of req.Partitions, in their order. A broker that enforces a quota
// makes it take longer than MaxWait. It keeps no reference to req.
func (c *Client) Fetch(ctx context.Context, node int32, req FetchRequest) ([]Fetched, error) {
	b, err := c.node(ctx, node)
	if err != nil {
		return nil, err
	}
	fetched := make([]Fetched, len(req.Partitions))
	for again := true; again; {
		err := b.roundTrip(ctx, protocol.Fetch, req.MaxWait, func(cn *conn) error {
			version, err := cn.version(protocol.Fetch, 7, 11)
			if err != nil {
				return err
			}
			writeFetch(cn, version, req)
			r, err := cn.await(maxFetchBytes)
			if err != nil {
				return err
			}
			var answers int
			cn.throttle, answers, err = readFetch(r, version, req.Partitions, fetched)
			again = answers == 0 && cn.throttle > 0 // over its quota, a client gets an empty response
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return fetched, nil
}

func writeFetch(cn *conn, version int16, req FetchRequest) {
	const none = -1
	topics, size := topicsSize(req.Partitions)
	size += 25 + 24*len(req.Partitions) + 4
	if version >= 9 {
		size += 4 * len(req.Partitions)
	}
	if version >= 11 {
		size += stringSize("")
	}
	w := cn.header(protocol.Fetch, version, size)
	w.int32(none) // replica
	w.int32(int32(req.MaxWait.Milliseconds()))
	w.int32(1) // minimum bytes; with 0 the broker would never wait
	w.int32(req.MaxBytes)
	w.int8(int8(kafka.ReadCommitted))
	w.int32(0)    // session
	w.int32(none) // session epoch
	w.int32(topics)
	for topic, partitions := range byTopic(req.Partitions) {
		w.string(topic)
		w.int32(int32(len(partitions)))
		for _, p := range partitions {
			w.int32(p.Partition)
			if version >= 9 {
				w.int32(none) // leader epoch
			}
			w.int64(p.Offset)
			w.int64(none) // a follower's log start
			w.int32(p.MaxBytes)
		}
	}
	w.int32(0) // forgotten topics
	if version >= 11 {
		w.string("") // rack
	}
}

// readFetch fills in fetched[i] for each asked[i], and counts the partitions that the response mentions.
func readFetch(r *reader, version int16, asked []FetchPartition, fetched []Fetched) (throttle time.Duration, answers int, err error) {
	for i, p := range asked {
		fetched[i] = Fetched{Topic: p.Topic, Partition: p.Partition, Err: errUnanswered}
	}
	throttle = r.millis()
	if err := brokerError(r.int16()); err != nil {
		return 0, 0, err
	}
	r.int32() // session
	eachAnswer(r, asked, func(i int) {
		answers++
		f := &fetched[i]
		f.Err = brokerError(r.int16())
		r.int64() // high watermark
		f.End, f.Start = r.int64(), r.int64()
		if n := r.count(16); n > 0 {
			f.Aborted = make([]batch.Aborted, n)
			for j := range f.Aborted {
				f.Aborted[j] = batch.Aborted{ProducerID: r.int64(), FirstOffset: r.int64()}
			}
		}
		if version >= 11 {
			r.int32() // preferred replica
		}
		f.Data = r.bytes()
	})
	return throttle, answers, r.finish()
}
