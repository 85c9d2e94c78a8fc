package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"
)

// Commit is a group's position in a partition.
type Commit struct {
	Offset   int64 // the next to read
	Metadata string
}

// Coordinator asks, once, which node coordinates the group.
func (c *Client) Coordinator(ctx context.Context, group string) (int32, error) {
	res, err := call[*findcoordinator.Response](ctx, c, AnyNode, &findcoordinator.Request{Key: group})
	if err == nil {
		err = brokerError(res.ErrorCode)
	}
	if err != nil {
		return -1, fmt.Errorf("finding the coordinator of group %s: %w", group, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes[res.NodeID] = c.brokerAt(res.NodeID, res.Host, res.Port)
	return res.NodeID, nil
}

// Committed returns the group's commits on the topic. A partition without one is absent, as are all
// if the group or the topic does not exist. It rides out a change of coordinator.
func (c *Client) Committed(ctx context.Context, group, topic string) (commits map[int32]Commit, err error) {
	err = c.follow(ctx, func(bool) error {
		node, err := c.Coordinator(ctx, group)
		if err != nil {
			return err
		}
		// Asking for all of the group's commits does not depend on a partition count, which could be stale.
		res, err := call[*offsetfetch.Response](ctx, c, node, &offsetfetch.Request{GroupID: group})
		if err != nil {
			return err
		}
		if commits, err = commitsOn(topic, res); err != nil || len(commits) > 0 {
			return err
		}
		// That answer silently leaves out topics that we may not see, which must not pass for "no commit".
		topics, err := c.Metadata(ctx, topic)
		if errors.Is(topics[topic].Err, kafka.TopicAuthorizationFailed) {
			return kafka.TopicAuthorizationFailed
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the commits of group %s on %s: %w", group, topic, err)
	}
	return commits, nil
}

func commitsOn(topic string, res *offsetfetch.Response) (map[int32]Commit, error) {
	if err := brokerError(res.ErrorCode); err != nil && !errors.Is(err, kafka.GroupIdNotFound) {
		return nil, err
	}
	commits := map[int32]Commit{}
	for _, t := range res.Topics {
		if t.Name != topic {
			continue
		}
		for _, p := range t.Partitions {
			if err := brokerError(p.ErrorCode); err != nil {
				return nil, err
			}
			if p.CommittedOffset >= 0 {
				commits[p.PartitionIndex] = Commit{Offset: p.CommittedOffset, Metadata: p.Metadata}
			}
		}
	}
	return commits, nil
}
