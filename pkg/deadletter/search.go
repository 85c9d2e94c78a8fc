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
	"github.com/reprise-kafka/reprise/topology"
)

// Coverage says how much of the topics a result stands on. Scanned and Total
// count offsets, so they include other groups' records and transaction markers.
type Coverage struct {
	Scanned int64    `json:"scanned"` // read, or ruled out without reading
	Total   int64    `json:"total"`
	Partial bool     `json:"partial"`                  // the budget ran out first
	Missing []string `json:"missing_topics,omitempty"` // dead-letter topics of the route that do not exist
}

// worthSkipping is about how many records can be read in the time of one more fetch.
const worthSkipping = 4096

// search is a Selection applied to the partitions as they were when it began.
type search struct {
	*Store
	filter  Filter
	sources []*source
	missing []string
}

func (s *Store) search(ctx context.Context, sel Selection) (*search, error) {
	q := &search{Store: s, filter: sel.Filter}
	q.filter.State = cmp.Or(sel.State, Open)
	if err := sel.validate(); err != nil {
		return nil, err
	}
	var limits ends
	if sel.AsOf != "" {
		var err error
		if limits, err = parseEnds(sel.AsOf); err != nil {
			return nil, err
		}
	}
	if err := q.findSources(ctx); err != nil {
		return nil, err
	}
	chosen := offsetsByShard(sel.Positions)
	for _, src := range q.sources {
		if limits != nil {
			src.span[1] = min(src.to(), limits[src.shard])
		}
		if len(sel.Positions) > 0 {
			src.keepOnly(chosen[src.shard])
		}
		src.exclude(q.ruledOutByMarks(src))
	}
	return q, nil
}

// Short returns a position as people type it: without the topic, if that is the plain dead-letter topic.
func (s *Store) Short(p Position) string {
	if p.Topic == s.route.DeadLetter("").Topic {
		p.Topic = ""
	}
	return p.String()
}

// complete fills in the topic that a short position leaves out.
func (s *Store) complete(p Position) Position {
	p.Topic = cmp.Or(p.Topic, s.route.DeadLetter("").Topic)
	return p
}

func (q *search) findSources(ctx context.Context) error {
	stages, err := q.allStages(ctx)
	if err != nil {
		return err
	}
	var dead, waiting []topology.Stage
	var names []string
	for _, stage := range stages {
		kind := &waiting
		if stage.Kind == topology.DeadLetter {
			kind = &dead
		}
		if stage.Kind == topology.Main || q.filter.State&statesIn(stage.Kind) == 0 {
			continue
		}
		names = append(names, stage.Topic)
		if q.filter.Topic == "" || q.filter.Topic == stage.Topic {
			*kind = append(*kind, stage)
		}
	}
	if len(dead)+len(waiting) == 0 {
		return invalid("%q is not among the topics that hold this route's %s records: %s", q.filter.Topic, q.filter.State, strings.Join(names, ", "))
	}
	if q.sources, q.missing, err = q.deadLetterSources(ctx, dead); err != nil {
		return err
	}
	for _, stage := range waiting {
		sources, err := q.waitingSources(ctx, stage)
		if err != nil {
			return err
		}
		q.sources = append(q.sources, sources...)
	}
	return nil
}

func statesIn(kind topology.Kind) State {
	if kind == topology.DeadLetter {
		return AllDead
	}
	return Waiting
}

// ruledOutByMarks returns offsets whose state cannot match, whatever records they hold.
func (q *search) ruledOutByMarks(src *source) spans {
	if src.kind != topology.DeadLetter {
		return nil
	}
	marked := func(keep func(*storedMark) bool) (all spans) {
		for _, m := range src.marks {
			if keep(m) {
				all = append(all, m.Ranges...)
			}
		}
		return all.union(0)
	}
	switch states := q.filter.State & AllDead; {
	case states == Open:
		// A mark from before a former group was adopted says nothing about that group's records.
		return marked(func(m *storedMark) bool {
			return !slices.ContainsFunc(q.groups, func(g string) bool { return !m.resolves(g) })
		})
	case states&Open == 0:
		return marked(func(m *storedMark) bool { return m.Action&states != 0 && m.resolves(q.groups...) }).rest(src.span)
	}
	return nil
}

func (src *source) exclude(offsets spans) {
	src.skip = append(offsets, src.skip...).union(0)
	src.reads = src.skip.rest(src.span).union(worthSkipping)
}

func (src *source) keepOnly(offsets spans) { src.exclude(offsets.union(0).rest(src.span)) }

func (q *search) coverage() Coverage {
	c := Coverage{Missing: q.missing}
	for _, src := range q.sources {
		c.Total += src.size()
	}
	return c
}

// hit is a matching record in a block.
type hit struct {
	index int
	state State
	mark  *storedMark
	from  int64 // from here up to the record, there is no other record of this group
}

// scan passes on each block that it reads within a span of src, with the records in it that match.
func (q *search) scan(ctx context.Context, src *source, within span, each func(*batch.Block, []hit) error) error {
	match := newMatcher(q.filter)
	var index markIndex
	var hits []hit
	for _, offsets := range src.reads.touching(within) {
		offsets = offsets.clip(within)
		from, skip := offsets.from(), src.skip.touching(offsets)
		err := q.read(ctx, src, offsets, func(b *batch.Block) error {
			index.reset(src.marks, b)
			hits = hits[:0]
			for i := range b.Len() {
				offset := b.Offset(i)
				if !skip.advance(offset) && match.matchRecord(b, i) {
					names := q.namesFor(src, b.Headers(i))
					if names == nil {
						continue
					}
					h := hit{index: i, state: Open, mark: index.find(offset, names...), from: from}
					if src.kind != topology.DeadLetter {
						h.state = Waiting
					} else if h.mark != nil {
						h.state = h.mark.Action
					}
					if h.state&q.filter.State != 0 && match.matchHeaders(src, b, i) {
						hits = append(hits, h)
					}
				}
				from = offset + 1
			}
			return each(b, hits)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// each reads all partitions, several at once, and passes on the matches one at a time.
func (q *search) each(ctx context.Context, match func(*source, *batch.Block, hit)) error {
	var mu sync.Mutex
	return inParallel(ctx, q.sources, func(ctx context.Context, src *source) error {
		return q.scan(ctx, src, src.span, func(b *batch.Block, hits []hit) error {
			mu.Lock()
			defer mu.Unlock()
			for _, h := range hits {
				match(src, b, h)
			}
			return nil
		})
	})
}

// namesFor returns the names under which the route's group may have marked a record; nil for another group's.
func (s *Store) namesFor(src *source, h batch.Headers) []string {
	if s.otherTopic(src, h) != "" {
		return nil
	}
	group, _ := envelope.Peek(h)
	if len(group) == 0 {
		return s.groups
	}
	for i, name := range s.groups {
		if name == string(group) {
			return s.groups[i : i+1]
		}
	}
	return nil
}

// otherTopic returns a record's origin if that is another main topic, which it can
// be only when the dead-letter topic is not named after ours, or is retired: that
// order-placed.DLT is left from a rule of topic order is a guess from its name.
func (s *Store) otherTopic(src *source, h batch.Headers) string {
	if src.mixed {
		if topic := envelope.Read(h).Origin.Topic; topic != s.route.Topic {
			return topic
		}
	}
	return ""
}

// deadline is when a budget runs out; the zero value never does.
type deadline time.Time

func after(budget time.Duration) deadline {
	if budget <= 0 {
		return deadline{}
	}
	return deadline(time.Now().Add(budget))
}

func (d deadline) passed() bool { return !time.Time(d).IsZero() && time.Now().After(time.Time(d)) }
