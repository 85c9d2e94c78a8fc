package group

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/leavegroup"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// requestTimeout bounds requests that the broker answers without waiting for other members.
const requestTimeout = 10 * time.Second

// coordinator sends requests to a group's coordinator, which it looks up once
// and again only after a failure.
type coordinator struct {
	client *wire.Client
	group  string
	node   atomic.Pointer[int32]
}

// call runs send, which returns the broker's error code as a kafka.Error.
func (c *coordinator) call(ctx context.Context, timeout time.Duration, send func(context.Context, int32) error) error {
	node := c.node.Load()
	if node == nil {
		ctx, cancel := context.WithTimeout(ctx, min(timeout, requestTimeout))
		defer cancel()
		found, err := c.client.Coordinator(ctx, c.group)
		if err != nil {
			return fmt.Errorf("finding the coordinator: %w", err)
		}
		node = &found
		c.node.Store(node)
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := send(bounded, *node)
	if unreachable(err) && ctx.Err() == nil {
		c.node.CompareAndSwap(node, nil)
	}
	return err
}

// ask sends a stock request. The response comes with the error that code finds in it.
func ask[R protocol.Message](ctx context.Context, c *coordinator, timeout time.Duration, req protocol.Message, code func(R) int16) (res R, err error) {
	err = c.call(ctx, timeout, func(ctx context.Context, node int32) error {
		msg, err := c.client.Do(ctx, node, req)
		if err != nil {
			return err
		}
		var ok bool
		if res, ok = msg.(R); !ok {
			return fmt.Errorf("unexpected %T in answer to %s", msg, req.ApiKey())
		}
		return brokerError(code(res))
	})
	return res, err
}

func (c *coordinator) heartbeat(ctx context.Context, timeout time.Duration, as identity, instanceID string) error {
	req := &heartbeat.Request{GroupID: c.group, GenerationID: as.generation, MemberID: as.id, GroupInstanceID: instanceID}
	return c.askForCode(ctx, timeout, req, 3)
}

func (c *coordinator) leave(ctx context.Context, id string) error {
	return c.askForCode(ctx, requestTimeout, &leavegroup.Request{GroupID: c.group, MemberID: id}, 2)
}

// askForCode reads a response that is only a throttle time (from version 1) and
// an error code. kafka-go's structs swap the two, and so hide every error.
func (c *coordinator) askForCode(ctx context.Context, timeout time.Duration, req protocol.Message, maxVersion int16) error {
	return c.call(ctx, timeout, func(ctx context.Context, node int32) error {
		body, version, err := c.client.Exchange(ctx, node, req, maxVersion)
		if err != nil {
			return err
		}
		r := reader{rest: body}
		if version >= 1 {
			r.int32()
		}
		if code := r.int16(); r.err == nil {
			return brokerError(code)
		}
		return fmt.Errorf("truncated answer to %s", req.ApiKey())
	})
}

func brokerError(code int16) error {
	if code == 0 {
		return nil
	}
	return kafka.Error(code)
}

// unreachable reports whether err is a failure to get a working coordinator's answer.
func unreachable(err error) bool {
	code, answered := errors.AsType[kafka.Error](err)
	if !answered {
		return err != nil
	}
	switch code {
	case kafka.NotCoordinatorForGroup, kafka.GroupCoordinatorNotAvailable, kafka.GroupLoadInProgress,
		kafka.RequestTimedOut, kafka.BrokerNotAvailable, kafka.NetworkException:
		return true
	default:
		return false
	}
}
