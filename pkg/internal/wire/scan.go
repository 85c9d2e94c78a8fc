package wire

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

const (
	scanFirstBytes = 256 << 10 // many scans want only a few records
	scanMaxBytes   = 4 << 20
	scanWait       = 100 * time.Millisecond
)

var errWithheld = errors.New("the broker has records but returns none")

// Scan calls each, on the caller's goroutine and in order, with the committed records from offset
// from up to but not including to, and reads ahead meanwhile. Blocks are never empty and may be kept.
//
// It stops early at the end of the log, passes over what retention has deleted, and rides out an
// election. An error from each ends the scan and is returned as it is.
func (c *Client) Scan(ctx context.Context, topic string, partition int32, from, to int64, each func(*batch.Block) error) error {
	ctx, cancel := context.WithCancel(ctx)
	blocks := make(chan *batch.Block)
	s := &scan{client: c, topic: topic, partition: partition, next: max(from, 0), to: to, maxBytes: scanFirstBytes, blocks: blocks}
	var failure error
	go func() {
		defer close(blocks)
		for s.next < s.to && failure == nil {
			failure = c.follow(ctx, func(again bool) error { return s.advance(ctx, again) })
		}
	}()
	defer func() {
		cancel()
		for range blocks { // until the goroutine has ended
		}
	}()
	for block := range blocks {
		if err := each(block); err != nil {
			return err
		}
	}
	if failure != nil {
		return fmt.Errorf("reading %s-%d@%d: %w", topic, partition, s.next, failure)
	}
	return nil
}

// scan is the reading half of a Scan.
type scan struct {
	client    *Client
	topic     string
	partition int32
	next, to  int64
	maxBytes  int32
	blocks    chan<- *batch.Block
}

// advance brings next and to closer together, or fails.
func (s *scan) advance(ctx context.Context, again bool) error {
	f, err := s.fetch(ctx, s.next, again)
	if err != nil && !errors.Is(err, kafka.OffsetOutOfRange) {
		return err
	}
	before := s.next
	if err == nil {
		if err := s.deliver(ctx, f); err != nil {
			return finalError{err}
		}
		s.maxBytes = min(2*s.maxBytes, scanMaxBytes)
	}
	if s.next > before {
		return nil
	}
	return s.passNothing(ctx)
}

func (s *scan) fetch(ctx context.Context, offset int64, fresh bool) (Fetched, error) {
	t, err := s.client.describe(ctx, s.topic, fresh)
	if err != nil {
		return Fetched{}, err
	}
	leader, err := leaderOf(t, s.partition, fresh)
	if err != nil {
		return Fetched{}, err
	}
	fetched, err := s.client.Fetch(ctx, leader, FetchRequest{
		MaxWait: scanWait, MaxBytes: s.maxBytes,
		Partitions: []FetchPartition{{Topic: s.topic, Partition: s.partition, Offset: offset, MaxBytes: s.maxBytes}},
	})
	if err != nil {
		return Fetched{}, err
	}
	return fetched[0], fetched[0].Err
}

// deliver decodes a few megabytes at a time, however well they were compressed.
func (s *scan) deliver(ctx context.Context, f Fetched) error {
	for data, aborted := f.Data, f.Aborted; len(data) > 0 && s.next < s.to; {
		decoded, err := batch.Decode(data, batch.Options{From: s.next, Aborted: aborted, Budget: 2 * scanMaxBytes})
		block := decoded.Block
		if decoded.Next > s.to {
			block.Keep(func(i int) bool { return block.Offset(i) < s.to })
		}
		if block.Len() > 0 {
			select {
			case s.blocks <- block:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		s.next = max(s.next, decoded.Next)
		if err != nil && s.next < s.to {
			return err
		}
		if decoded.Used == 0 {
			break
		}
		data, aborted = data[decoded.Used:], decoded.Aborted
	}
	return nil
}

// passNothing finds out why a fetch brought nothing, and moves on only if there is nothing to miss.
// It asks for the log's ends anew, because a new leader's fetch responses can understate them.
func (s *scan) passNothing(ctx context.Context) error {
	end, err := s.offsetAt(ctx, Latest)
	if err != nil {
		return err
	}
	if s.to = min(s.to, end); s.next >= s.to {
		return nil
	}
	start, err := s.offsetAt(ctx, Earliest)
	if err != nil {
		return err
	}
	if start > s.next {
		s.next = start
		return nil
	}
	// Either compaction has emptied the rest of the log, or the broker was slow to read it.
	for _, offset := range []int64{end - 1, s.next} {
		f, err := s.fetch(ctx, offset, false)
		if err != nil {
			return fmt.Errorf("%w: %v", errWithheld, err) //nolint:errorlint // the cause is not final here
		}
		if len(f.Data) > 0 || f.End < end {
			return errWithheld
		}
	}
	s.next = end
	return nil
}

func (s *scan) offsetAt(ctx context.Context, at int64) (int64, error) {
	offsets, err := s.client.ListOffsets(ctx, s.topic, []int32{s.partition}, at)
	if err != nil {
		return 0, finalError{err}
	}
	return offsets[s.partition], nil
}
