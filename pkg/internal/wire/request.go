package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/joingroup"
)

// AnyNode stands for whichever broker answers first. Several may get the request, so it must be safe to repeat.
const AnyNode int32 = -1

// Do sends one of kafka-go's requests, whole, to a node. Error codes in the response are the caller's to check.
//
// The broker has ten seconds to answer. It may hold a JoinGroup or SyncGroup request until ctx's
// deadline, if there is one, and otherwise a JoinGroup request for its rebalance timeout.
// A request is sent again if the pooled connection that it took had been closed.
func (c *Client) Do(ctx context.Context, node int32, req protocol.Message) (protocol.Message, error) {
	return ask(ctx, c, node, func(ctx context.Context, b *broker) (res protocol.Message, err error) {
		err = b.roundTrip(ctx, req.ApiKey(), holdTime(ctx, req), func(cn *conn) error {
			version, err := cn.version(req.ApiKey(), 0, math.MaxInt16)
			if err != nil {
				return err
			}
			frame, err := cn.exchange(req, version)
			if err != nil {
				return err
			}
			if _, res, err = protocol.ReadResponse(bytes.NewReader(frame), req.ApiKey(), version); err != nil {
				return err
			}
			cn.throttle = throttleOf(res)
			return nil
		})
		return res, err
	})
}

// Exchange is Do for responses that kafka-go decodes wrongly, as it does Heartbeat's and LeaveGroup's.
// It returns all that follows the correlation ID; in a flexible version, that starts with the header's tagged fields.
func (c *Client) Exchange(ctx context.Context, node int32, req protocol.Message, maxVersion int16) (body []byte, version int16, err error) {
	type answer struct {
		body    []byte
		version int16
	}
	key := req.ApiKey()
	a, err := ask(ctx, c, node, func(ctx context.Context, b *broker) (a answer, err error) {
		err = b.roundTrip(ctx, key, holdTime(ctx, req), func(cn *conn) (err error) {
			if a.version, err = cn.version(key, 0, maxVersion); err != nil {
				return err
			}
			frame, err := cn.exchange(req, a.version)
			if err != nil {
				return err
			}
			a.body = frame[frameHeaderSize:]
			startsWithThrottle := (key == protocol.Heartbeat || key == protocol.LeaveGroup) && a.version >= 1 && a.version <= 3
			if startsWithThrottle && len(a.body) >= 4 {
				cn.throttle = time.Duration(int32(binary.BigEndian.Uint32(a.body))) * time.Millisecond
			}
			return nil
		})
		return a, err
	})
	return a.body, a.version, err
}

// holdTime returns how long a healthy broker may keep req waiting for other members of a group.
func holdTime(ctx context.Context, req protocol.Message) time.Duration {
	if key := req.ApiKey(); key != protocol.JoinGroup && key != protocol.SyncGroup {
		return 0
	}
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	if join, ok := req.(*joingroup.Request); ok {
		return time.Duration(join.RebalanceTimeoutMS) * time.Millisecond
	}
	return time.Minute
}

// throttleOf finds the throttle time, which kafka-go's responses have under two spellings and no interface.
func throttleOf(res protocol.Message) time.Duration {
	field := reflect.ValueOf(res).Elem().FieldByNameFunc(func(name string) bool {
		return strings.EqualFold(name, "ThrottleTimeMs")
	})
	if !field.CanInt() {
		return 0
	}
	return time.Duration(field.Int()) * time.Millisecond
}

// call is Do for a request whose response has the type R.
func call[R protocol.Message](ctx context.Context, c *Client, node int32, req protocol.Message) (R, error) {
	res, err := c.Do(ctx, node, req)
	typed, _ := res.(R)
	return typed, err
}
