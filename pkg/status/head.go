package status

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/internal/backlog"
	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/pkg/internal/timing"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	firstPeekBytes = 16 << 10 // of a partition; doubled each time that it is not enough
	mostPeekBytes  = 1 << 20
	fetchBytes     = 8 << 20 // of a request
	leadersAtOnce  = 4
	// mainRequests spares a leader whose busy main topic has large batches, which are new at every reading.
	mainRequests = 8
)

// head is the start of a partition's unfinished records, as far as they have been read.
type head struct {
	backlog.Partition
	next    int64     // the offset to read next
	seen    int64     // the route's unfinished records before next
	first   int64     // the offset of the first of them
	oldest  time.Time // its timestamp
	due     time.Time // in a tier, the soonest that a worker should get to one
	found   bool      // later records cannot change first or due
	idle    bool      // its commit has not changed since the last reading
	peekFor int32     // how many bytes to ask for
}

func (h *head) settled() bool  { return h.found || h.Unfinished(h.next) == 0 }
func (h *head) backlog() int64 { return h.seen + h.Unfinished(h.next) }

// offset returns the first offset that may be an unfinished record of the route.
func (h *head) offset() int64 {
	if h.seen > 0 {
		return h.first
	}
	return h.next
}

// resume keeps what earlier readings found in the partitions whose commit has not changed.
func resume(known []head, partitions []backlog.Partition) []head {
	heads := make([]head, len(partitions))
	for i, p := range partitions {
		heads[i] = head{next: p.From, peekFor: firstPeekBytes}
		if i < len(known) && known[i].From == p.From && known[i].To <= p.To && slices.Equal(known[i].Done, p.Done) {
			heads[i] = known[i]
			heads[i].idle = true
		}
		heads[i].Partition = p
	}
	return heads
}

// headFinder reads the first records of many partitions in few requests.
type headFinder struct {
	client     *wire.Client
	route      topology.Route
	stage      topology.Stage
	now, until time.Time
}

// find settles the heads, as far as time allows. Idle ones go first, since it is they that may be stuck.
func (f headFinder) find(ctx context.Context, heads []head) error {
	topic, _ := f.client.Cached(f.stage.Topic)
	byLeader := map[int32][]*head{}
	for _, idle := range []bool{true, false} {
		for i := range heads {
			if h := &heads[i]; h.idle == idle && !h.settled() {
				leader, err := topic.Leader(h.ID)
				if err != nil {
					leader = wire.AnyNode // it will refuse, and scan then waits for the leader
				}
				byLeader[leader] = append(byLeader[leader], h)
			}
		}
	}
	leaders, ctx := errgroup.WithContext(ctx)
	leaders.SetLimit(leadersAtOnce)
	for leader, open := range byLeader {
		leaders.Go(func() error {
			for made := 0; len(open) > 0 && f.mayAskAfter(made); made++ {
				if err := f.peek(ctx, leader, open); err != nil {
					return err
				}
				open = slices.DeleteFunc(open, (*head).settled)
			}
			return nil
		})
	}
	return leaders.Wait()
}

// mayAskAfter allows one request to each leader however late it is, so that every reading gets further.
func (f headFinder) mayAskAfter(requests int) bool {
	return requests == 0 || time.Now().Before(f.until) && (f.stage.Kind != topology.Main || requests < mainRequests)
}

// peek moves on as many heads as fit in one request.
func (f headFinder) peek(ctx context.Context, leader int32, open []*head) error {
	request := wire.FetchRequest{MaxBytes: fetchBytes}
	for size := 0; len(request.Partitions) < len(open) && size < fetchBytes; {
		h := open[len(request.Partitions)]
		request.Partitions = append(request.Partitions, wire.FetchPartition{Topic: f.stage.Topic, Partition: h.ID, Offset: h.next, MaxBytes: h.peekFor})
		size += int(h.peekFor) / 4 // most partitions have less to give
	}
	answers, err := f.client.Fetch(ctx, leader, request)
	if err != nil {
		return f.scan(ctx, open[0])
	}
	for i, answer := range answers {
		h, before := open[i], open[i].next
		if answer.Err == nil {
			f.decode(h, answer)
		}
		// A broker always gives the first partition a whole batch, if it has one to give.
		if !h.settled() && (answer.Err != nil || i == 0 && h.next == before) {
			if err := f.scan(ctx, h); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f headFinder) decode(h *head, answer wire.Fetched) {
	decoded, err := batch.Decode(answer.Data, batch.Options{From: h.next, Aborted: answer.Aborted, Budget: mostPeekBytes})
	f.take(h, decoded.Block)
	h.next = max(h.next, min(decoded.Next, h.To))
	h.peekFor = int32(max(min(2*int(h.peekFor), mostPeekBytes), min(decoded.Partial, fetchBytes)))
	if err != nil && !h.settled() { // a batch that cannot be read is as far as a worker gets, too
		if h.seen == 0 {
			h.first = h.next
		}
		h.found = true
	}
}

var errEnough = errors.New("enough")

// scan is the slow way for one partition, which copes with a move of its leader and with gaps in its log.
func (f headFinder) scan(ctx context.Context, h *head) error {
	err := f.client.Scan(ctx, f.stage.Topic, h.ID, h.next, h.To, func(b *batch.Block) error {
		if f.take(h, b); h.found || time.Now().After(f.until) {
			return errEnough
		}
		return nil
	})
	if err == nil {
		h.next = h.To
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// take counts a block's records that are the route's and unfinished.
func (f headFinder) take(h *head, b *batch.Block) {
	for i := 0; i < b.Len() && b.Offset(i) < h.To; i++ {
		offset := b.Offset(i)
		if h.next = offset + 1; h.Finished(offset) {
			continue
		}
		written := atMillis(b.Time(i))
		if f.stage.Kind == topology.Main {
			h.found = true
		} else if group, due := envelope.Peek(b.Headers(i)); !f.route.Owns(string(group)) {
			continue
		} else if !h.found {
			f.noteDue(h, atMillis(due), written)
		}
		if h.seen++; h.seen == 1 {
			h.first, h.oldest = offset, written
		}
	}
}

// noteDue follows the worker's rules. Later records wait behind this one, unless it is due so late that it will be
// moved out of their way.
func (f headFinder) noteDue(h *head, due, written time.Time) {
	if written.IsZero() {
		written = f.now
	}
	if due.IsZero() || due.Sub(f.now) > topology.MaxDelay+time.Minute {
		due = written.Add(f.stage.Delay)
	}
	h.due = timing.Earlier(h.due, due)
	h.found = due.Sub(written) <= time.Duration(float64(f.stage.Delay)*(1+f.route.Jitter))+time.Second
}
