package deadletter

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/pkg/internal/timing"
)

const (
	maxCauses  = 1000
	maxReasons = 100
)

// Summary describes the records that match a filter.
type Summary struct {
	Count     int            `json:"count"`
	Causes    []Cause        `json:"causes"`    // the most frequent first
	Reasons   map[string]int `json:"reasons"`   // of the records that give one
	Histogram []Bucket       `json:"histogram"` // at most 60 of equal width, oldest first, empty ones included
	Coverage
}

// Summary reads all that match, newest first, for about as long as the budget allows; 0 means no limit.
func (s *Store) Summary(ctx context.Context, f Filter, budget time.Duration) (Summary, error) {
	until := after(budget)
	q, err := s.search(ctx, Selection{Filter: f})
	if err != nil {
		return Summary{}, err
	}
	sum := summarizer{causes: map[uint64]*Cause{}, Summary: Summary{Reasons: map[string]int{}, Coverage: q.coverage()}}
	var tails []*tail
	for _, src := range q.sources {
		tails = append(tails, &tail{src: src, top: src.to(), window: maxWindow})
	}
	for left, first := tails, true; len(left) > 0 && !sum.Partial; first = false {
		left = slices.DeleteFunc(slices.Clone(left), func(t *tail) bool { return !t.more() })
		err := inParallel(ctx, left, func(ctx context.Context, t *tail) error {
			if !first && until.passed() {
				return nil
			}
			var errs []seenError
			return q.scan(ctx, t.src, t.stepBack(), func(b *batch.Block, hits []hit) error {
				errs = readErrors(errs[:0], b, hits)
				sum.add(t.src, errs)
				return nil
			})
		})
		if err != nil {
			return Summary{}, err
		}
		sum.Partial = until.passed() && slices.ContainsFunc(left, (*tail).more)
	}
	for _, t := range tails {
		sum.Scanned += t.scanned()
	}
	return sum.finish(), nil
}

// seenError is what a summary needs of one record.
type seenError struct {
	found
	cause                   uint64
	errorType, text, reason string
}

// readErrors does the costly part, which needs no lock.
func readErrors(errs []seenError, b *batch.Block, hits []hit) []seenError {
	var causes causeFinder
	for _, h := range hits {
		e := envelope.Read(b.Headers(h.index))
		errs = append(errs, seenError{found{b.Offset(h.index), b.Time(h.index)}, causes.hash(e.ErrorType, e.Error), e.ErrorType, e.Error, e.Reason})
	}
	return errs
}

type summarizer struct {
	mu sync.Mutex
	Summary
	causes map[uint64]*Cause
	others Cause
	times  histogram
}

func (s *summarizer) add(src *source, errs []seenError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Count += len(errs)
	for _, e := range errs {
		s.times.add(e.time)
		if e.reason != "" && (len(s.Reasons) < maxReasons || s.Reasons[e.reason] > 0) {
			s.Reasons[e.reason]++
		}
		c, at := s.cause(e), moment(e.time)
		c.Count++
		c.FirstSeen = timing.Earlier(c.FirstSeen, at)
		if !at.Before(c.LastSeen) {
			c.LastSeen, c.Example, c.Newest = at, e.text, Position{src.topic, src.partition, e.offset}
		}
	}
}

func (s *summarizer) cause(e seenError) *Cause {
	c := s.causes[e.cause]
	if c == nil {
		if len(s.causes) == maxCauses {
			return &s.others
		}
		c = &Cause{ID: causeID(e.cause), ErrorType: e.errorType, Pattern: strings.ToValidUTF8(string(appendPattern(nil, e.text)), "")}
		s.causes[e.cause] = c
	}
	return c
}

func (s *summarizer) finish() Summary {
	s.Histogram, s.Causes = s.times.buckets(), []Cause{}
	for _, c := range s.causes {
		s.Causes = append(s.Causes, *c)
	}
	slices.SortFunc(s.Causes, func(a, b Cause) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.ID, b.ID)) })
	if s.others.Count > 0 {
		s.others.Pattern = "(other errors)"
		s.Causes = append(s.Causes, s.others)
	}
	return s.Summary
}
