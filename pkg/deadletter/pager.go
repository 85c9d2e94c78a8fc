package deadletter

import (
	"context"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// maxWindow is the most offsets that one step backwards reads, and so how closely a budget is kept.
const maxWindow = 1 << 15

// pager merges partitions, newest first. It notes only where the matches are and
// fetches the chosen ones again, so memory follows the page, not the partition count.
type pager struct {
	*search
	limit   int
	until   deadline
	tails   []*tail
	picked  []Position
	partial bool
}

// tail walks one partition backwards, since Kafka reads only forwards, in growing windows.
type tail struct {
	src     *source
	top     int64   // everything from here on has been searched
	window  int64   // the size of the next step
	reached int64   // the timestamp of the oldest record read
	found   []found // matches not yet picked, oldest first
}

type found struct{ offset, time int64 }

func (t *tail) newest() found  { return t.found[len(t.found)-1] }
func (t *tail) scanned() int64 { return span{t.top, t.src.to()}.size() }

// more reports whether anything is left to read, and moves top past what need not be.
func (t *tail) more() bool {
	unread := t.src.reads.touching(span{t.src.from(), t.top})
	if len(unread) == 0 {
		t.top = t.src.from()
		return false
	}
	t.top = min(t.top, unread[len(unread)-1].to())
	return true
}

// stepBack returns the next window to read.
func (t *tail) stepBack() span {
	window := span{max(t.src.from(), t.top-t.window), t.top}
	t.top, t.window = window.from(), min(8*t.window, maxWindow)
	return window
}

func (p *pager) fill(ctx context.Context) error {
	for first := true; ; first = false {
		var best *tail
		for _, t := range p.tails {
			if len(t.found) > 0 && (best == nil || t.newest().time > best.newest().time) {
				best = t
			}
		}
		full := len(p.picked) == p.limit
		if full && best != nil {
			return nil
		}
		// A full page searches on for one more match, to know whether there is a next page.
		var behind []*tail
		for _, t := range p.tails {
			if len(t.found) == 0 && t.more() && (best == nil || t.reached > best.newest().time) {
				behind = append(behind, t)
			}
		}
		if len(behind) > 0 && (first || !p.until.passed()) {
			err := inParallel(ctx, behind, func(ctx context.Context, t *tail) error {
				if !first && p.until.passed() {
					return nil
				}
				return p.step(ctx, t)
			})
			if err != nil {
				return err
			}
			continue
		}
		p.partial = p.partial || len(behind) > 0 && !full
		if best == nil {
			return nil
		}
		p.picked = append(p.picked, Position{best.src.topic, best.src.partition, best.newest().offset})
		best.found = best.found[:len(best.found)-1]
	}
}

func (p *pager) step(ctx context.Context, t *tail) error {
	return p.scan(ctx, t.src, t.stepBack(), func(b *batch.Block, hits []hit) error {
		t.reached = min(t.reached, b.Time(0))
		for _, h := range hits {
			t.found = append(t.found, found{b.Offset(h.index), b.Time(h.index)})
		}
		return nil
	})
}

// letters fetches the picked records. One that was pruned meanwhile is left out.
func (p *pager) letters(ctx context.Context) ([]Letter, error) {
	chosen := offsetsByShard(p.picked)
	for _, src := range p.sources {
		src.keepOnly(chosen[src.shard])
	}
	byPosition, err := p.collect(ctx)
	if err != nil {
		return nil, err
	}
	letters := make([]Letter, 0, len(p.picked))
	for _, at := range p.picked {
		if l, ok := byPosition[at]; ok {
			letters = append(letters, l)
		}
	}
	return letters, nil
}
