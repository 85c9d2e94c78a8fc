package wire

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
)

// idsVersion is the first version of Metadata that has topic IDs. kafka-go stops at 8.
const idsVersion = 10

const uuidSize = 16

// TopicID tells a topic from an earlier one of the same name. It is zero if unknown.
type TopicID struct {
	Cluster string
	UUID    [uuidSize]byte
}

// TopicIDs returns the IDs of those topics that exist. Brokers before Kafka 2.8 have none.
func (c *Client) TopicIDs(ctx context.Context, topics ...string) (map[string]TopicID, error) {
	if !c.hasTopicIDs.Load() {
		res, err := call[*apiversions.Response](ctx, c, AnyNode, &apiversions.Request{})
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(res.ApiKeys, func(k apiversions.ApiKeyResponse) bool {
			return k.ApiKey == int16(protocol.Metadata) && k.MinVersion <= idsVersion && idsVersion <= k.MaxVersion
		}) {
			return map[string]TopicID{}, nil
		}
		c.hasTopicIDs.Store(true)
	}
	body := binary.AppendUvarint([]byte{0}, uint64(len(topics)+1)) // after the header's tagged fields
	for _, topic := range topics {
		body = binary.AppendUvarint(append(body, make([]byte, uuidSize)...), uint64(len(topic)+1))
		body = append(append(body, topic...), 0)
	}
	body = append(body, 0, 0, 0, 0) // create nothing, no lists of operations, no tagged fields
	return ask(ctx, c, AnyNode, func(ctx context.Context, b *broker) (ids map[string]TopicID, err error) {
		err = b.roundTrip(ctx, protocol.Metadata, 0, func(cn *conn) error {
			cn.header(protocol.Metadata, idsVersion, len(body)).bytes(body)
			r, err := cn.await(maxResponseBytes)
			if err == nil {
				ids, err = readTopicIDs(flexible{r})
			}
			return err
		})
		return ids, err
	})
}

func readTopicIDs(r flexible) (map[string]TopicID, error) {
	r.tags()
	r.skip(4) // throttle time
	for range r.length() {
		r.skip(4)          // node
		r.skip(r.length()) // host
		r.skip(4)          // port
		r.skip(r.length()) // rack
		r.tags()
	}
	cluster := string(r.view(r.length()))
	r.skip(4) // controller
	ids := map[string]TopicID{}
	for range r.length() {
		code, name := r.int16(), string(r.view(r.length()))
		if id := r.view(uuidSize); code == 0 && id != nil {
			ids[name] = TopicID{cluster, [uuidSize]byte(id)}
		}
		r.skip(1) // internal
		for range r.length() {
			r.skip(14) // error, number, leader, epoch
			for range 3 {
				r.skip(4 * r.length()) // all, in-sync and offline replicas
			}
			r.tags()
		}
		r.skip(4) // operations
		r.tags()
	}
	r.skip(4) // operations
	r.tags()
	return ids, r.finish()
}

// flexible reads the compact encoding of newer protocol versions.
type flexible struct{ *reader }

// size reads an unsigned varint that counts things still to come in the response.
func (r flexible) size() int {
	n := r.uvarint()
	if r.err == nil && n > uint64(r.left)+1 {
		r.err = fmt.Errorf("%w: a length of %d where %d bytes are left", errMalformed, n, r.left)
	}
	if r.err != nil {
		return 0
	}
	return int(n)
}

// length reads the length of a string or an array. Null reads as empty.
func (r flexible) length() int { return max(0, r.size()-1) }

func (r flexible) uvarint() (n uint64) {
	for shift := 0; ; shift += 7 {
		b := r.view(1)
		if b == nil {
			return 0
		}
		if n |= uint64(b[0]&0x7f) << shift; b[0] < 0x80 {
			return n
		}
	}
}

func (r flexible) skip(n int) {
	if r.claim(n) {
		_, r.err = r.in.Discard(n)
	}
}

func (r flexible) tags() {
	for range r.size() {
		r.uvarint()
		r.skip(r.size())
	}
}
