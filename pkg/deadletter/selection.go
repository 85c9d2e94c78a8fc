package deadletter

import (
	"context"
	"slices"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// Selection is the dead letters to act on: those that match the Filter and, if
// Positions are given, are at one of them. As the Filter's State is Open unless
// set, acting twice on one Selection does nothing the second time.
type Selection struct {
	Filter
	Positions []Position
	All       bool   // says that no position and no condition is meant, and not an empty form
	AsOf      string // from a Preview: leaves out what has arrived since
}

// IsEmpty reports whether sel has no position, no condition but State, and not All. Acting on it is an error.
func (sel Selection) IsEmpty() bool {
	return !sel.All && len(sel.Positions) == 0 && sel.Filter == Filter{State: sel.State}
}

// Preview is what Replay or Dismiss would act on.
type Preview struct {
	Count   int        `json:"count"`
	Sample  []Letter   `json:"sample"`            // up to five of them
	Skipped []Position `json:"skipped,omitempty"` // chosen by position, but resolved already or ruled out by the filter
	AsOf    string     `json:"as_of"`             // URL-safe; for Selection.AsOf
}

const sampleSize = 5

// Preview is a dry run: it checks and counts a selection, and changes nothing.
func (s *Store) Preview(ctx context.Context, sel Selection) (Preview, error) {
	q, skipped, err := s.selected(ctx, sel)
	if err != nil {
		return Preview{}, err
	}
	limits := ends{}
	for _, src := range q.sources {
		limits[src.shard] = src.to()
	}
	p := Preview{Sample: []Letter{}, Skipped: skipped, AsOf: limits.token()}
	err = q.each(ctx, func(src *source, b *batch.Block, h hit) {
		if p.Count++; p.Count <= sampleSize {
			p.Sample = append(p.Sample, newLetter(src, b.Record(h.index), h))
		}
	})
	if err != nil {
		return Preview{}, err
	}
	slices.SortStableFunc(p.Sample, func(a, b Letter) int { return b.Time.Compare(a.Time) })
	return p, nil
}

// selected checks a selection before anything is done to any part of it.
func (s *Store) selected(ctx context.Context, sel Selection) (q *search, skipped []Position, err error) {
	switch {
	case sel.State&Waiting != 0:
		return nil, nil, invalid("a waiting retry cannot be replayed or dismissed: its worker will deliver it when it is due")
	case sel.All && len(sel.Positions) > 0:
		return nil, nil, invalid("select either all dead letters or some by position, not both")
	case sel.IsEmpty():
		return nil, nil, invalid("nothing is selected: give positions or a filter, or ask for all")
	}
	sel.Positions = slices.Clone(sel.Positions)
	for i, p := range sel.Positions {
		sel.Positions[i] = s.complete(p)
	}
	if q, err = s.search(ctx, sel); err != nil || len(sel.Positions) == 0 {
		return q, nil, err
	}

	matching, err := q.positions(ctx)
	if err != nil {
		return nil, nil, err
	}
	skipped = slices.DeleteFunc(sel.Positions, func(p Position) bool { return matching[p] })
	if len(skipped) == 0 {
		return q, nil, nil
	}
	others, err := s.search(ctx, Selection{Filter: Filter{State: AllDead}, Positions: skipped})
	if err != nil {
		return nil, nil, err
	}
	existing, err := others.positions(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range skipped {
		if !existing[p] {
			return nil, nil, others.notFound(p)
		}
	}
	return q, skipped, nil
}

func (q *search) positions(ctx context.Context) (map[Position]bool, error) {
	found := map[Position]bool{}
	return found, q.each(ctx, func(src *source, b *batch.Block, h hit) {
		found[Position{src.topic, src.partition, b.Offset(h.index)}] = true
	})
}
