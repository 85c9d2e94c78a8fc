package wire

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

// The ends of a log, for ListOffsets.
const (
	Earliest int64 = -2
	Latest   int64 = -1 // the last stable offset: where a reader of committed records has to stop
)

// ListOffsets returns each partition's offset at Earliest, at Latest, or of its first record at or
// after a time in Unix milliseconds; there it gives -1 if all records are older. Nil partitions means
// all that the topic has now. It sends one request to each leader, and rides out an election.
func (c *Client) ListOffsets(ctx context.Context, topic string, partitions []int32, at int64) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	err := c.follow(ctx, func(again bool) error {
		t, err := c.describe(ctx, topic, again || partitions == nil)
		if err != nil {
			return err
		}
		wanted := partitions
		if wanted == nil {
			if t.Err != nil {
				return t.Err
			}
			for p := range t.Leaders {
				wanted = append(wanted, int32(p))
			}
		}
		byLeader := map[int32][]int32{}
		for _, p := range wanted {
			if _, done := offsets[p]; done {
				continue
			}
			leader, err := leaderOf(t, p, again)
			if err != nil {
				return err
			}
			byLeader[leader] = append(byLeader[leader], p)
		}
		return c.listFromLeaders(ctx, topic, byLeader, at, offsets)
	})
	if err != nil {
		return nil, fmt.Errorf("listing the offsets of %s: %w", topic, err)
	}
	return offsets, nil
}

// leaderOf is Topic.Leader for follow: a partition that fresh metadata lacks is not waited for.
func leaderOf(t Topic, partition int32, fresh bool) (int32, error) {
	leader, err := t.Leader(partition)
	if fresh && errors.Is(err, kafka.UnknownTopicOrPartition) {
		return leader, finalError{fmt.Errorf("no partition %d: %w", partition, err)}
	}
	return leader, err
}

// listFromLeaders asks all leaders at once, adds what they know to offsets, and returns one failure, if any.
func (c *Client) listFromLeaders(ctx context.Context, topic string, byLeader map[int32][]int32, at int64, offsets map[int32]int64) (failure error) {
	var mu sync.Mutex
	var requests sync.WaitGroup
	for leader, partitions := range byLeader {
		requests.Go(func() {
			asked := listoffsets.RequestTopic{Topic: topic}
			for _, p := range partitions {
				asked.Partitions = append(asked.Partitions, listoffsets.RequestPartition{Partition: p, CurrentLeaderEpoch: -1, Timestamp: at})
			}
			res, err := call[*listoffsets.Response](ctx, c, leader, &listoffsets.Request{
				ReplicaID: -1, IsolationLevel: int8(kafka.ReadCommitted), Topics: []listoffsets.RequestTopic{asked},
			})
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				err = collectOffsets(res, partitions, offsets)
			}
			if err != nil {
				failure = err
			}
		})
	}
	requests.Wait()
	return failure
}

func collectOffsets(res *listoffsets.Response, asked []int32, offsets map[int32]int64) error {
	failure := errUnanswered
	for _, t := range res.Topics {
		for _, p := range t.Partitions {
			if err := brokerError(p.ErrorCode); err != nil {
				failure = err
			} else {
				offsets[p.Partition] = p.Offset
			}
		}
	}
	for _, p := range asked {
		if _, ok := offsets[p]; !ok {
			return failure
		}
	}
	return nil
}

// Bounds returns a partition's offsets at Earliest and Latest, from its leader as of now.
func (c *Client) Bounds(ctx context.Context, topic string, partition int32) (start, end int64, err error) {
	if _, err := c.Metadata(ctx, topic); err != nil {
		return 0, 0, err
	}
	starts, err := c.ListOffsets(ctx, topic, []int32{partition}, Earliest)
	if err != nil {
		return 0, 0, err
	}
	ends, err := c.ListOffsets(ctx, topic, []int32{partition}, Latest)
	return starts[partition], ends[partition], err
}
