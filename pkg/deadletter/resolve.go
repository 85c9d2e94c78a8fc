package deadletter

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	// BatchSize is the most dead letters under one mark, and so the most that a killed replay sends twice.
	BatchSize = 1000
	// maxNote limits Options.By and Options.Note, which every mark of a run repeats.
	maxNote = 1024
	// recheckAfter is how long a run trusts that the topic is still the one that it began with.
	recheckAfter = 250 * time.Millisecond
)

// Options is the audit entry of a replay or dismissal, and how to follow it.
type Options struct {
	By         string       // who is acting; required
	Note       string       // why; at most 1024 bytes
	OnProgress func(Result) // optional; called often, on the caller's goroutine
}

// Result is how far a replay or dismissal has come. It holds also when an error comes with it.
type Result struct {
	Done    int        `json:"done"`              // dead letters replayed or dismissed, and marked as such
	Skipped []Position `json:"skipped,omitempty"` // as in a Preview
	Scanned int64      `json:"scanned"`           // offsets dealt with, out of Total
	Total   int64      `json:"total"`
}

// Dismiss marks the selected dead letters as given up on. They stay in their topic until pruned.
func (s *Store) Dismiss(ctx context.Context, sel Selection, o Options) (Result, error) {
	return s.resolve(ctx, sel, &run{Options: o, mark: Mark{Action: Dismissed}, batchSize: BatchSize})
}

// run is one replay or dismissal. It takes one batch at a time, and marks it before it takes the next.
type run struct {
	Options
	mark      Mark
	batchSize int
	replay    *replay // nil for a dismissal

	*search
	writer  *writer
	result  Result
	checked time.Time
}

func (s *Store) resolve(ctx context.Context, sel Selection, r *run) (Result, error) {
	r.mark.By, r.mark.Note = strings.TrimSpace(r.By), r.Note
	if r.mark.By == "" {
		return Result{}, invalid("the audit trail needs to know who is acting, but the name is empty")
	}
	if size := max(len(r.By), len(r.Note)); size > maxNote {
		return Result{}, invalid("a name or note may have %d bytes, and this has %d: shorten it", maxNote, size)
	}
	if err := s.writing.take(ctx); err != nil {
		return Result{}, err
	}
	defer s.writing.release()

	var err error
	if r.search, r.result.Skipped, err = s.selected(ctx, sel); err != nil {
		return Result{}, err
	}
	r.result.Total = r.coverage().Total
	defer func() {
		if r.writer != nil {
			r.writer.Close()
		}
	}()
	for _, src := range r.sources {
		if err := r.resolveAll(ctx, src); err != nil {
			return r.result, err
		}
	}
	return r.result, nil
}

func (r *run) resolveAll(ctx context.Context, src *source) error {
	before := r.result.Scanned
	r.checked = time.Time{}
	reach := func(offset int64) {
		r.result.Scanned = before + span{src.from(), offset}.size()
		if r.OnProgress != nil {
			r.OnProgress(r.result)
		}
	}
	err := r.scan(ctx, src, src.span, func(b *batch.Block, hits []hit) error {
		for hits := range slices.Chunk(hits, r.batchSize) {
			if err := r.resolveBatch(ctx, src, b, hits); err != nil {
				return err
			}
			reach(b.Offset(hits[len(hits)-1].index) + 1)
		}
		reach(offsetsOf(b).to())
		return nil
	})
	if err == nil {
		reach(src.to())
	}
	return err
}

func (r *run) resolveBatch(ctx context.Context, src *source, b *batch.Block, hits []hit) error {
	if err := errors.Join(ctx.Err(), r.prepare(ctx)); err != nil {
		return err
	}
	if err := r.checkLog(ctx, src); err != nil {
		return err
	}
	var failure error
	if r.replay != nil {
		hits, failure = r.replay.send(ctx, r.writer, src, b, hits)
	}
	if len(hits) > 0 {
		if err := r.writeMark(ctx, src, b, hits); err != nil {
			return err // alone, since callers take an interrupt to mean that all that was sent is marked
		}
	}
	return failure
}

// prepare creates what is missing, but only once there is something to write.
func (r *run) prepare(ctx context.Context) error {
	if r.writer != nil {
		return nil
	}
	if r.replay != nil {
		if _, missing, err := r.locate(ctx, r.route.TierAfter(1)); err != nil {
			return err
		} else if len(missing) > 0 {
			return fmt.Errorf("replays go to %s, which does not exist: create it with `reprise apply`, or by starting the route", missing[0])
		}
	}
	if err := topology.ProvisionMarks(ctx, r.cluster, r.route); err != nil {
		return err
	}
	r.writer = newWriter(r.client)
	return nil
}

// checkLog keeps marks for the records of a new topic from vouching for those of the old one.
func (r *run) checkLog(ctx context.Context, src *source) error {
	if src.log != "" && time.Since(r.checked) > recheckAfter {
		same, err := r.holds(ctx, src, src.anchor)
		if err != nil {
			return err
		}
		if r.checked = time.Now(); !same {
			src.log = ""
		}
	}
	if src.log == "" {
		src.log, src.anchor = rand.Text(), anchor{}
	}
	return nil
}

func (r *run) writeMark(ctx context.Context, src *source, b *batch.Block, hits []hit) error {
	last := anchorOf(b.Record(hits[len(hits)-1].index))
	m := storedMark{
		Version: markVersion, Mark: r.mark, Groups: r.groups, Topic: src.topic, Partition: src.partition,
		Count: len(hits), Log: src.log, Last: last.fingerprint,
	}
	m.At = time.Now().UTC().Truncate(time.Millisecond)
	for _, h := range hits {
		m.Ranges = append(m.Ranges, span{h.from, b.Offset(h.index) + 1})
	}
	m.Ranges = m.Ranges.union(0)
	value, err := json.Marshal(m)
	if err != nil {
		return err
	}
	r.writer.send(r.route.MarksTopic(), marksPartition, batch.Record{Time: m.At.UnixMilli(), Key: m.key(rand.Text()), Value: value})
	if _, err := r.writer.flush(ctx); err != nil {
		return fmt.Errorf("could not record %d dead letters as %s, so they may still be open: %w", len(hits), m.Action, err)
	}
	r.result.Done += len(hits)
	src.anchor = last
	return nil
}
