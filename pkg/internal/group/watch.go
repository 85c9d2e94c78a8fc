package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/timing"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// watch starts a rebalance when a topic's partition count differs from the one
// behind the assignment. A leader watches every member's topics, and a follower
// its own, since another client's leader may take minutes to notice.
func (m *Member) watch(ctx context.Context) {
	for timing.Sleep(ctx, untilSlot(2*m.interval, 0)) {
		as, baseline := m.state.watched()
		for topic, count := range baseline {
			if m.changed(ctx, topic, count) {
				m.cfg.Log.Info().Str("changed", topic).Int32("was", count).Msg("a topic's partition count changed")
				m.state.rebalance(as)
			}
		}
	}
}

// changed is false when it cannot tell: an outage is the heartbeat's to report.
func (m *Member) changed(ctx context.Context, topic string, baseline int32) bool {
	// All of a client's members share this answer, but it may be older than the baseline.
	recent, err := m.client.Recent(ctx, topic, m.interval/2)
	if count, ok := partitionCount(recent); err != nil || !ok || count == baseline {
		return false
	}
	counts, _ := m.partitionCounts(ctx, topic)
	count, ok := counts[topic]
	return ok && count != baseline
}

// partitionCounts asks the cluster, never creating a topic. A missing topic
// counts 0; one that the cluster will not describe is left out.
func (m *Member) partitionCounts(ctx context.Context, topics ...string) (map[string]int32, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := m.client.Metadata(ctx, topics...)
	if err != nil {
		return nil, fmt.Errorf("reading partition counts: %w", err)
	}
	counts := make(map[string]int32, len(found))
	for name, topic := range found {
		if count, ok := partitionCount(topic); ok {
			counts[name] = count
		}
	}
	return counts, nil
}

func partitionCount(t wire.Topic) (count int32, ok bool) {
	return int32(len(t.Leaders)), t.Err == nil || errors.Is(t.Err, kafka.UnknownTopicOrPartition)
}
