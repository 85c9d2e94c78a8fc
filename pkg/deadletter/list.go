package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/topology"
)

// MaxLimit is the largest page.
const MaxLimit = 10_000

// Query asks for one page.
type Query struct {
	Filter
	Limit  int           // at most MaxLimit; 0 means 50
	Cursor string        // the previous page's Next, under the same Filter; "" starts at the newest
	Budget time.Duration // about how long to search before returning what there is; 0 means no limit
}

// Page is matching records, newest first. Following Next yields each once, and
// none that arrived after the first page. A Partial page may be short or empty,
// and newer records may follow it. Coverage counts from the cursor on.
type Page struct {
	Letters []Letter `json:"letters"`
	Next    string   `json:"next,omitempty"` // URL-safe; "" when nothing is left
	Coverage
}

// List returns one page. It reads backwards from the end, and only as far as it must.
func (s *Store) List(ctx context.Context, query Query) (Page, error) {
	if query.Limit < 0 || query.Limit > MaxLimit {
		return Page{}, invalid("the limit is %d, but a page holds 1 to %d records: use export for more", query.Limit, MaxLimit)
	}
	until := after(query.Budget)
	q, err := s.search(ctx, Selection{Filter: query.Filter, AsOf: query.Cursor})
	if err != nil {
		return Page{}, err
	}
	p := pager{search: q, limit: cmp.Or(query.Limit, 50), until: until}
	for _, src := range q.sources {
		p.tails = append(p.tails, &tail{src: src, top: src.to(), window: int64(p.limit), reached: math.MaxInt64})
	}
	if err := p.fill(ctx); err != nil {
		return Page{}, err
	}

	page := Page{Coverage: q.coverage()}
	page.Partial = p.partial
	rest := ends{}
	for _, t := range p.tails {
		if t.more() {
			rest[t.src.shard] = t.top
		}
		if len(t.found) > 0 {
			rest[t.src.shard] = t.newest().offset + 1
		}
		page.Scanned += t.scanned()
	}
	if len(rest) > 0 {
		page.Next = rest.token()
	}
	page.Letters, err = p.letters(ctx)
	return page, err
}

// Get returns the record at a position: a dead letter in any state, or a waiting retry.
func (s *Store) Get(ctx context.Context, p Position) (Letter, error) {
	p = s.complete(p)
	q, err := s.search(ctx, Selection{Filter: Filter{State: AllDead | Waiting, Topic: p.Topic}, Positions: []Position{p}})
	if err != nil {
		return Letter{}, err
	}
	found, err := q.collect(ctx)
	if err != nil {
		return Letter{}, err
	}
	if l, ok := found[p]; ok {
		return l, nil
	}
	return Letter{}, q.notFound(p)
}

// collect holds every match in memory, so the search must be a narrow one.
func (q *search) collect(ctx context.Context) (map[Position]Letter, error) {
	found := map[Position]Letter{}
	return found, q.each(ctx, func(src *source, b *batch.Block, h hit) {
		l := newLetter(src, b.Record(h.index), h)
		found[l.Position] = l
	})
}

func (q *search) notFound(p Position) error {
	why := "no dead-letter topic of the route has that partition"
	if i := slices.IndexFunc(q.sources, func(src *source) bool { return src.shard == shard{p.Topic, p.Partition} }); i >= 0 {
		switch src := q.sources[i]; {
		case p.Offset >= src.to():
			why = fmt.Sprintf("the partition ends before offset %d", src.to())
		case src.kind != topology.DeadLetter:
			why = "it is no longer waiting, or is another group's"
		case p.Offset < src.from():
			why = fmt.Sprintf("records before offset %d were pruned or have expired", src.from())
		default:
			why = "it is another group's, or a transaction marker"
		}
	}
	return kindError{ErrNotFound, fmt.Sprintf("no record of group %s at %s: %s", q.route.Group, p, why)}
}
