package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
)

// ReplayOptions adds to Options what only a replay has.
type ReplayOptions struct {
	Options
	Rate  float64 // records a second; 0 means no limit
	Value []byte  // unless nil, sent in place of the value; needs a Selection of one position
}

// Replay sends the selected dead letters to the route's first retry topic, due
// at once and for this group alone. Each keeps its ID, key, value and user
// headers, and starts again at attempt 1.
//
// It stops at the end offsets that it saw at the start. A batch is marked only
// after the brokers have it, so a crash loses nothing, and calling again repeats
// at most BatchSize records. When ctx ends, it marks what it has sent and returns.
// Two processes that replay the same dead letters at once can both send them.
func (s *Store) Replay(ctx context.Context, sel Selection, o ReplayOptions) (Result, error) {
	if err := o.Validate(sel); err != nil {
		return Result{}, err
	}
	r := &run{
		Options: o.Options, mark: Mark{Action: Replayed, Corrected: o.Value != nil}, batchSize: BatchSize,
		replay: &replay{topic: s.route.TierAfter(1).Topic, group: s.route.Group, value: o.Value},
	}
	if o.Rate > 0 {
		r.batchSize = int(min(math.Ceil(o.Rate), BatchSize))
		r.replay.limiter = rate.NewLimiter(rate.Limit(o.Rate), int(min(math.Ceil(o.Rate/50), BatchSize)))
	}
	return s.resolve(ctx, sel, r)
}

// Validate checks Rate and Value as Replay does, for callers that show a Preview first.
func (o ReplayOptions) Validate(sel Selection) error {
	if o.Rate < 0 || math.IsNaN(o.Rate) || math.IsInf(o.Rate, 0) {
		return invalid("the rate is %v: give records a second, or 0 for no limit", o.Rate)
	}
	if o.Value != nil && len(sel.Positions) != 1 {
		return invalid("a corrected value is for one dead letter: select exactly one, by position")
	}
	return nil
}

type replay struct {
	topic, group string
	value        []byte
	limiter      *rate.Limiter // nil: no limit
	headers      batch.Headers
}

// send returns those of the hits that the brokers have acknowledged, also with an error.
func (r *replay) send(ctx context.Context, w *writer, src *source, b *batch.Block, hits []hit) ([]hit, error) {
	var stopped error
	now := time.Now().UnixMilli()
	for _, h := range hits {
		if r.limiter != nil {
			if stopped = r.limiter.Wait(ctx); stopped != nil {
				break
			}
			now = time.Now().UnixMilli()
		}
		record := b.Record(h.index)
		old := envelope.Read(record.Headers)
		fresh := envelope.Envelope{Origin: originOf(src, record, &old), Group: r.group, Attempt: 1, Due: now, Replays: old.Replays + 1}
		envelope.Write(&r.headers, record.Headers, &fresh, envelope.Retry)
		if r.value != nil {
			record.Value = r.value
		}
		w.send(r.topic, fresh.Origin.Partition, batch.Record{Time: now, Key: record.Key, Value: record.Value, Headers: r.headers})
	}

	acked, err := w.flush(ctx)
	var sent []hit
	if err == nil {
		return hits[:len(acked)], stopped
	}
	var first Position
	for i, ok := range acked {
		if ok {
			sent = append(sent, hits[i])
		} else {
			first = cmp.Or(first, Position{src.topic, src.partition, b.Offset(hits[i].index)})
		}
	}
	return sent, errors.Join(stopped, fmt.Errorf("could not replay %s, which stays open: %w", first, err))
}
