package wire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// watchFor is how long Recent keeps refreshing a topic that nobody asks for.
const watchFor = time.Minute

// Topic is what the cluster says of a topic.
type Topic struct {
	Leaders []int32 // node IDs by partition, -1 for none; shared, so not to be changed
	Err     error   // kafka.UnknownTopicOrPartition if it does not exist

	learned time.Time
}

// Leader returns the node that leads the partition, or the reason why none does.
func (t Topic) Leader(partition int32) (int32, error) {
	switch {
	case t.Err != nil:
		return -1, t.Err
	case partition < 0 || int(partition) >= len(t.Leaders):
		return -1, kafka.UnknownTopicOrPartition
	case t.Leaders[partition] < 0:
		return -1, kafka.LeaderNotAvailable
	}
	return t.Leaders[partition], nil
}

// Metadata describes the topics, and no others, from a request sent after the call began. It never
// creates a topic. Concurrent calls share a request, and a dead or stalled broker is passed over.
func (c *Client) Metadata(ctx context.Context, topics ...string) (map[string]Topic, error) {
	if err := c.interrupted(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	r := c.joinRefresh(slices.Values(topics))
	c.mu.Unlock()
	if err := c.awaitRefresh(ctx, r); err != nil {
		return nil, err
	}
	found := make(map[string]Topic, len(topics))
	for _, name := range topics {
		found[name] = r.found[name]
	}
	return found, nil
}

// Cached returns what Metadata last learned of the topic, however long ago.
func (c *Client) Cached(topic string) (Topic, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	t, ok := c.topics[topic]
	return t, ok
}

// Recent returns the cached topic if that is younger than maxAge. Otherwise it refreshes it along
// with every topic that it was asked for lately, so that many pollers cost one request between them.
func (c *Client) Recent(ctx context.Context, topic string, maxAge time.Duration) (Topic, error) {
	c.mu.Lock()
	c.watched[topic] = time.Now()
	if t, ok := c.topics[topic]; ok && time.Since(t.learned) < maxAge {
		c.mu.Unlock()
		return t, nil
	}
	r := c.watchRefresh
	if r != nil && r.asked[topic] {
		r.waiters++
	} else {
		maps.DeleteFunc(c.watched, func(_ string, asked time.Time) bool { return time.Since(asked) > watchFor })
		r = c.joinRefresh(maps.Keys(c.watched))
		c.watchRefresh = r
	}
	c.mu.Unlock()
	if err := c.awaitRefresh(ctx, r); err != nil {
		return Topic{}, err
	}
	return r.found[topic], nil
}

// describe returns a topic that exists, from the cache if that will do. Its errors are final.
func (c *Client) describe(ctx context.Context, topic string, fresh bool) (Topic, error) {
	if t, ok := c.Cached(topic); ok && !fresh && t.Err == nil {
		return t, nil
	}
	topics, err := c.Metadata(ctx, topic)
	if err != nil {
		return Topic{}, finalError{err}
	}
	if err := topics[topic].Err; err != nil && !errors.Is(err, kafka.LeaderNotAvailable) {
		return Topic{}, finalError{err}
	}
	return topics[topic], nil
}

// load describes the topics, and updates the cache and the table of nodes.
func (c *Client) load(ctx context.Context, asked map[string]bool) (map[string]Topic, error) {
	names := slices.AppendSeq([]string{}, maps.Keys(asked)) // nil would mean every topic
	res, err := call[*metadata.Response](ctx, c, AnyNode, &metadata.Request{TopicNames: names})
	if err != nil {
		return nil, err
	}
	topics, now := make(map[string]Topic, len(names)), time.Now()
	for _, name := range names {
		topics[name] = Topic{Err: kafka.UnknownTopicOrPartition, learned: now}
	}
	for _, t := range res.Topics {
		leaders := slices.Repeat([]int32{-1}, len(t.Partitions))
		for _, p := range t.Partitions {
			if p.PartitionIndex < 0 || int(p.PartitionIndex) >= len(leaders) {
				return nil, fmt.Errorf("%w: %q has partition %d of %d", errMalformed, t.Name, p.PartitionIndex, len(leaders))
			}
			leaders[p.PartitionIndex] = p.LeaderID
		}
		topic := Topic{Leaders: leaders, Err: brokerError(t.ErrorCode), learned: now}
		if topic.Err == nil && len(leaders) == 0 {
			topic.Err = kafka.LeaderNotAvailable
		}
		topics[t.Name] = topic
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(c.topics, topics)
	if len(res.Brokers) > 0 { // a broker that is still starting knows of none
		nodes := make(map[int32]*broker, len(res.Brokers))
		for _, b := range res.Brokers {
			nodes[b.NodeID] = c.brokerAt(b.NodeID, b.Host, b.Port)
		}
		c.nodes = nodes
	}
	return topics, nil
}
