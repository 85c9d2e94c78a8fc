package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"

	"github.com/reprise-kafka/reprise/pkg/internal/timing"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// ErrNotOwned is wrapped by Commit's error when it left out partitions that the member does not own.
var ErrNotOwned = errors.New("this member does not own them")

// maxCommitBytes keeps a request within the offsets topic's 1 MiB batch limit.
const maxCommitBytes = 512 << 10

// Commit stores offsets, and returns nil only if it stored them all. It is safe
// for concurrent use; calls take turns, so a retry never overwrites a later call.
//
// It commits a partition only while the member has owned it without a break
// since the call began. It waits out rebalances and outages until ctx ends or
// the partitions are lost, but once Run's context has ended, an outage for no
// more than ten seconds. Metadata that the broker finds too large is dropped.
func (m *Member) Commit(ctx context.Context, offsets map[int32]wire.Commit) error {
	_, tenures := m.state.holdings()
	select {
	case m.commitTurn <- struct{}{}:
		defer func() { <-m.commitTurn }()
	case <-ctx.Done():
		return fmt.Errorf("committing %s for group %s: %w", m.cfg.Topic, m.cfg.Group, ctx.Err())
	}
	c := commit{Member: m, pending: maps.Clone(offsets), tenures: tenures}
	if err := c.run(ctx); err != nil {
		return fmt.Errorf("committing %s for group %s: %w", m.cfg.Topic, m.cfg.Group, err)
	}
	return nil
}

// commit is one call of Commit.
type commit struct {
	*Member
	pending  map[int32]wire.Commit
	tenures  map[int32]int // as the call began
	notOwned []int32
	refused  error // the first refusal that no retry can mend
}

func (c *commit) run(ctx context.Context) error {
	for failures := 0; ; {
		as := c.dropNotOwned()
		if len(c.pending) == 0 {
			if len(c.notOwned) > 0 {
				return errors.Join(c.refused, fmt.Errorf("partitions %v: %w", c.notOwned, ErrNotOwned))
			}
			return c.refused
		}
		sent := time.Now()
		err := c.send(ctx, as)
		c.state.observe(as, err)

		if !unreachable(err) || !c.stopping() {
			c.outageSince = time.Time{}
		} else if c.outageSince.IsZero() {
			c.outageSince = sent
		}
		switch {
		case err == nil:
			continue
		case aboutMembership(err):
			failures = min(failures+1, 4) // a rebalance ends at any moment, so look often
		case !unreachable(err), !c.outageSince.IsZero() && time.Since(c.outageSince) >= c.patience:
			return err
		default:
			failures++
		}
		if !timing.Sleep(ctx, backoff(failures)) {
			return fmt.Errorf("%w; the last try: %w", ctx.Err(), err)
		}
	}
}

// dropNotOwned returns the identity that owns all that is then pending.
func (c *commit) dropNotOwned() identity {
	as, tenures := c.state.holdings()
	for _, p := range sortedKeys(c.pending) {
		if tenure, owned := tenures[p]; !owned || tenure != c.tenures[p] {
			delete(c.pending, p)
			c.notOwned = append(c.notOwned, p)
		}
	}
	return as
}

// send makes one request, and returns the reason to try again later, if any.
func (c *commit) send(ctx context.Context, as identity) error {
	var partitions []offsetcommit.RequestPartition
	size := 0
	for p, commit := range c.pending {
		partitions = append(partitions, offsetcommit.RequestPartition{
			PartitionIndex:    p,
			CommittedOffset:   commit.Offset,
			CommittedMetadata: commit.Metadata,
			// With epoch 0, a Java consumer that took over could rewind to where that epoch ended.
			CommittedLeaderEpoch: -1,
		})
		const recordOverhead = 64
		if size += len(c.cfg.Group) + len(c.cfg.Topic) + len(commit.Metadata) + recordOverhead; size > maxCommitBytes {
			break
		}
	}
	req := &offsetcommit.Request{
		GroupID:         c.cfg.Group,
		GenerationID:    as.generation,
		MemberID:        as.id,
		GroupInstanceID: c.cfg.InstanceID,
		RetentionTimeMs: -1,
		Topics:          []offsetcommit.RequestTopic{{Name: c.cfg.Topic, Partitions: partitions}},
	}
	_, err := ask(ctx, &c.coordinator, requestTimeout, req, func(res *offsetcommit.Response) int16 {
		return int16(c.settle(partitions, res))
	})
	return err
}

// settle acts on each partition's own code, and returns one that calls for a wait, or 0.
func (c *commit) settle(sent []offsetcommit.RequestPartition, res *offsetcommit.Response) (again kafka.Error) {
	codes := map[int32]kafka.Error{}
	for _, topic := range res.Topics {
		for _, p := range topic.Partitions {
			codes[p.PartitionIndex] = kafka.Error(p.ErrorCode)
		}
	}
	for _, p := range sent {
		code, answered := codes[p.PartitionIndex]
		if !answered {
			code = kafka.Unknown
		}
		tooLarge := code == kafka.OffsetMetadataTooLarge || code == kafka.InvalidCommitOffsetSize
		switch {
		case tooLarge && p.CommittedMetadata != "":
			c.pending[p.PartitionIndex] = wire.Commit{Offset: p.CommittedOffset}
			c.warn(code, "committing without metadata, so a restart may repeat records; raise the broker's offset.metadata.max.bytes to 4096")
		case aboutMembership(code) || unreachable(code):
			again = code
		default:
			delete(c.pending, p.PartitionIndex)
			if code != 0 && c.refused == nil {
				c.refused = fmt.Errorf("partition %d: %w", p.PartitionIndex, code)
			}
		}
	}
	return again
}
