package deadletter

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/listgroups"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// groupsOn returns the consumer groups that have committed on a topic, of those that we may describe.
// It asks each broker itself, because kafka-go's ListGroups drops a broker's error.
func (s *Store) groupsOn(ctx context.Context, topic string) ([]string, error) {
	res, err := s.client.Do(ctx, wire.AnyNode, &metadata.Request{TopicNames: []string{}})
	if err != nil {
		return nil, err
	}
	var all []string
	for _, broker := range res.(*metadata.Response).Brokers {
		res, err := s.client.Do(ctx, broker.NodeID, &listgroups.Request{})
		if err != nil {
			return nil, err
		}
		list := res.(*listgroups.Response)
		if list.ErrorCode != 0 {
			return nil, fmt.Errorf("listing the groups of broker %d: %w", broker.NodeID, kafka.Error(list.ErrorCode))
		}
		for _, group := range list.Groups {
			all = append(all, group.GroupID)
		}
	}
	var mu sync.Mutex
	var groups []string
	err = inParallel(ctx, all, func(ctx context.Context, group string) error {
		commits, err := s.client.Committed(ctx, group, topic)
		mu.Lock()
		defer mu.Unlock()
		if len(commits) > 0 {
			groups = append(groups, group)
		}
		return err
	})
	return groups, err
}

// deleteBefore deletes a partition's records below an offset, if it still holds the last one that was checked.
func (s *Store) deleteBefore(ctx context.Context, src *source, offset int64, last anchor) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("pruning %s partition %d: %w", src.topic, src.partition, err)
		}
	}()
	topics, err := s.client.Metadata(ctx, src.topic)
	if err != nil {
		return err
	}
	leader, err := topics[src.topic].Leader(src.partition)
	if err != nil {
		return err
	}
	if same, err := s.holds(ctx, src, last); err != nil {
		return err
	} else if !same {
		return errors.New("it changed while it was being read, so run the prune again")
	}
	res, err := s.client.Do(ctx, leader, &deleteRequest{
		Topics:    []deleteTopic{{src.topic, []deletePartition{{src.partition, offset}}}},
		TimeoutMs: 8000, // less than the client waits for an answer
	})
	if err != nil {
		return err
	}
	answers := res.(*deleteResponse).Topics
	if len(answers) == 0 || len(answers[0].Partitions) == 0 {
		return errors.New("the broker's answer leaves it out")
	}
	if code := answers[0].Partitions[0].ErrorCode; code != 0 {
		return kafka.Error(code)
	}
	return nil
}

// kafka-go lacks DeleteRecords, and its codec knows only the messages registered with it.
func init() { protocol.Register(&deleteRequest{}, &deleteResponse{}) }

type deleteRequest struct {
	Topics    []deleteTopic `kafka:"min=v0,max=v1"`
	TimeoutMs int32         `kafka:"min=v0,max=v1"`
}

type deleteTopic struct {
	Name       string            `kafka:"min=v0,max=v1"`
	Partitions []deletePartition `kafka:"min=v0,max=v1"`
}

type deletePartition struct {
	Index  int32 `kafka:"min=v0,max=v1"`
	Offset int64 `kafka:"min=v0,max=v1"`
}

type deleteResponse struct {
	ThrottleTimeMs int32          `kafka:"min=v0,max=v1"`
	Topics         []deletedTopic `kafka:"min=v0,max=v1"`
}

type deletedTopic struct {
	Name       string             `kafka:"min=v0,max=v1"`
	Partitions []deletedPartition `kafka:"min=v0,max=v1"`
}

type deletedPartition struct {
	Index        int32 `kafka:"min=v0,max=v1"`
	LowWatermark int64 `kafka:"min=v0,max=v1"`
	ErrorCode    int16 `kafka:"min=v0,max=v1"`
}

func (*deleteRequest) ApiKey() protocol.ApiKey  { return protocol.DeleteRecords } //nolint:revive // kafka-go's name
func (*deleteResponse) ApiKey() protocol.ApiKey { return protocol.DeleteRecords } //nolint:revive // kafka-go's name
