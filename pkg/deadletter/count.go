package deadletter

import (
	"context"
	"sync"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/timing"
)

// Count is how many dead letters are open. If it is Partial, there may be more.
type Count struct {
	Open    int            `json:"open"`
	Oldest  time.Time      `json:"oldest,omitzero"` // when the oldest open one was written
	ByTopic map[string]int `json:"by_topic"`        // every dead-letter topic that exists
	Coverage
}

// chunkSize is how many offsets share a tally, and so how many one new mark causes to be read again.
const chunkSize = 1 << 14

// tallies is what earlier calls of Count found.
type tallies struct {
	turn
	byShard map[shard]*shardTally
}

type shardTally struct {
	anchor anchor          // a record that was read; if it is gone, so is the worth of the chunks
	chunks map[int64]tally // by offset / chunkSize
}

type tally struct {
	span
	marks  markSet
	open   int
	oldest time.Time
}

// markSet tells one set of marks from another: a new mark raises latest, a lost one lowers count.
type markSet struct{ latest, count int64 }

// Count counts the open dead letters, oldest first, for about as long as the
// budget allows; 0 means no limit. It is made to be polled: a call reads only
// what has arrived or been marked since the last, or what that did not reach.
func (s *Store) Count(ctx context.Context, budget time.Duration) (Count, error) {
	until := after(budget)
	if err := s.tallies.take(ctx); err != nil {
		return Count{}, err
	}
	defer s.tallies.release()
	q, err := s.search(ctx, Selection{})
	if err != nil {
		return Count{}, err
	}
	kept := map[shard]*shardTally{}
	for _, src := range q.sources {
		if kept[src.shard] = s.tallies.byShard[src.shard]; kept[src.shard] == nil {
			kept[src.shard] = &shardTally{}
		}
	}
	s.tallies.byShard = kept

	var mu sync.Mutex
	count := Count{ByTopic: map[string]int{}, Coverage: q.coverage()}
	err = inParallel(ctx, q.sources, func(ctx context.Context, src *source) error {
		if err := q.retally(ctx, src, kept[src.shard], until); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		open := 0
		for _, t := range kept[src.shard].chunks {
			open += t.open
			count.Scanned += t.size()
			count.Oldest = timing.Earlier(count.Oldest, t.oldest)
		}
		count.Open += open
		count.ByTopic[src.topic] += open
		return nil
	})
	if err != nil {
		return Count{}, err
	}
	count.Partial = count.Scanned < count.Total
	return count, nil
}

// retally brings one partition's chunks up to date. It reads at least one, whatever the deadline.
func (q *search) retally(ctx context.Context, src *source, known *shardTally, until deadline) error {
	if same, err := q.holds(ctx, src, known.anchor); err != nil {
		return err
	} else if !same {
		*known = shardTally{chunks: map[int64]tally{}}
	}
	marks := map[int64]markSet{}
	for _, m := range src.marks {
		for n := m.bounds().clip(src.span).from() / chunkSize; n*chunkSize < m.bounds().to(); n++ {
			marks[n] = markSet{m.serial, marks[n].count + 1}
		}
	}
	offsetsIn := func(n int64) span { return span{n * chunkSize, (n + 1) * chunkSize}.clip(src.span) }
	for n, t := range known.chunks {
		if now := offsetsIn(n); t.marks != marks[n] || t.from() != now.from() || t.to() > now.to() {
			delete(known.chunks, n)
		}
	}

	hasRead := false
	for n := src.from() / chunkSize; n*chunkSize < src.to() && (!hasRead || !until.passed()); n++ {
		t, unread := known.chunks[n], offsetsIn(n)
		unread[0] = max(unread.from(), t.to())
		err := q.scan(ctx, src, unread, func(b *batch.Block, hits []hit) error {
			hasRead = true
			if last := b.Len() - 1; b.Offset(last) >= known.anchor.offset {
				known.anchor = anchorOf(b.Record(last))
			}
			t.open += len(hits)
			for _, h := range hits {
				t.oldest = timing.Earlier(t.oldest, moment(b.Time(h.index)))
			}
			return nil
		})
		if err != nil {
			return err
		}
		t.span, t.marks = offsetsIn(n), marks[n]
		known.chunks[n] = t
	}
	return nil
}
