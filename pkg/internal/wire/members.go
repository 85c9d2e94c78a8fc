package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/describegroups"
)

// DescribeGroup returns a group's state and members. One that does not exist, or does not use the classic protocol,
// has the state "Dead". It rides out a change of coordinator.
func (c *Client) DescribeGroup(ctx context.Context, group string) (described describegroups.ResponseGroup, err error) {
	err = c.follow(ctx, func(bool) error {
		node, err := c.Coordinator(ctx, group)
		if err != nil {
			return err
		}
		res, err := call[*describegroups.Response](ctx, c, node, &describegroups.Request{Groups: []string{group}})
		if err != nil {
			return err
		}
		if len(res.Groups) == 0 {
			return errUnanswered
		}
		described = res.Groups[0]
		if err := brokerError(described.ErrorCode); !errors.Is(err, kafka.GroupIdNotFound) {
			return err
		}
		described.GroupState = "Dead"
		return nil
	})
	if err != nil {
		return described, fmt.Errorf("describing group %s: %w", group, err)
	}
	return described, nil
}
