package wire

import (
	"context"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go/protocol"
)

// ProducePartition is one record batch for one partition.
type ProducePartition struct {
	Topic     string
	Partition int32
	Batch     []byte // without a length prefix
}

func (p ProducePartition) place() place { return place{p.Topic, p.Partition} }

// Produced is the answer for one partition. Only a nil Err says that all in-sync replicas have the batch.
type Produced struct {
	Offset int64 // of the batch's first record
	Err    error
}

// Produce writes with acks=all, giving the replicas timeout to catch up, and returns an answer for
// each partition, in their order. A partition may appear only once. Nothing reads the batches after
// Produce has returned, even with an error, though the broker may still store them.
func (c *Client) Produce(ctx context.Context, node int32, timeout time.Duration, partitions []ProducePartition) ([]Produced, error) {
	b, err := c.node(ctx, node)
	if err != nil {
		return nil, err
	}
	produced := make([]Produced, len(partitions))
	err = b.roundTrip(ctx, protocol.Produce, timeout, func(cn *conn) error {
		version, err := cn.version(protocol.Produce, 5, 8)
		if err != nil {
			return err
		}
		writeProduce(cn, version, timeout, partitions)
		r, err := cn.await(maxResponseBytes)
		if err != nil {
			return err
		}
		cn.throttle, err = readProduce(r, version, partitions, produced)
		return err
	})
	if err != nil {
		return nil, err
	}
	return produced, nil
}

func writeProduce(cn *conn, version int16, timeout time.Duration, partitions []ProducePartition) {
	topics, size := topicsSize(partitions)
	for _, p := range partitions {
		size += 8 + len(p.Batch)
	}
	w := cn.header(protocol.Produce, version, 8+size)
	w.int16(-1) // no transaction
	w.int16(-1) // acks=all
	w.int32(int32(timeout.Milliseconds()))
	w.int32(topics)
	for topic, run := range byTopic(partitions) {
		w.string(topic)
		w.int32(int32(len(run)))
		for _, p := range run {
			w.int32(p.Partition)
			w.int32(int32(len(p.Batch)))
			w.bytes(p.Batch)
		}
	}
}

// readProduce fills in produced[i] for each asked[i].
func readProduce(r *reader, version int16, asked []ProducePartition, produced []Produced) (throttle time.Duration, err error) {
	for i := range produced {
		produced[i] = Produced{Err: errUnanswered}
	}
	eachAnswer(r, asked, func(i int) {
		p := &produced[i]
		p.Err, p.Offset = brokerError(r.int16()), r.int64()
		r.int64() // append time
		r.int64() // log start
		if version < 8 {
			return
		}
		var detail string
		for range r.count(6) {
			r.int32() // the record's index
			if message := r.string(); detail == "" {
				detail = string(message)
			}
		}
		if message := r.string(); detail == "" {
			detail = string(message)
		}
		if p.Err != nil && detail != "" {
			p.Err = fmt.Errorf("%w; the broker says %.300q", p.Err, detail)
		}
	})
	return r.millis(), r.finish()
}
