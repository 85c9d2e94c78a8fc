package retry

import (
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

const (
	largestPull  = 8 << 20   // for one request
	largestSlice = 512 << 10 // for one partition in it
	leastSlice   = 32 << 10  // likewise
	largestPoll  = 512 << 10
	batchPrefix  = 12 // enough of the next batch to tell its size
	// pollRest, for each of a poll's partitions, must pass before the next, since the broker looks at them all.
	pollRest    = 25 * time.Microsecond
	pullsAtOnce = 2
)

// pollWaits gives a poll's longest wait by the number already in flight. A poll cannot gain a partition, so a newcomer
// starts a new poll of all, and the older ones lapse. The last is short, since newcomers must wait for it.
var pollWaits = [...]time.Duration{5 * time.Second, 500 * time.Millisecond, 20 * time.Millisecond}

// fetchState says how a partition is being read. One that is behind is pulled: it gets a large share of a request that
// returns at once. One that has caught up is polled, together with all such partitions of its lane and broker.
type fetchState struct {
	behind           bool
	pulling          bool
	poll             *request // the newest that covers its position
	evicted          bool     // it is not fetched until its cursor may move
	confirmed        int64    // Strict: records below it are older than the last look at the partition count
	notBefore        instant
	batchSize        int // of a batch that did not fit its last slice
	expansion        int // how many times larger its records were in memory than on the wire
	failures, blanks int // fetches in a row that failed, or brought nothing though it is behind
}

// feed is a lane's traffic with one broker.
type feed struct {
	pulls, polls int
	resting      bool
	// While planning.
	behind, caughtUp []*partition
	uncovered        bool
}

// request is a fetch in flight.
type request struct {
	wire.FetchRequest
	lane     *lane
	node     int32
	asks     []ask // by partition
	reserved int   // 0 for a poll
	budget   int   // for all its records, once expanded
}

// ask is what is needed to read one partition's answer without the lock.
type ask struct {
	part      *partition
	budget    int
	skip      []progress.Range
	confirmed int64
}

// mayFetchMore notes that p has used up records or memory.
func (p *partition) mayFetchMore() {
	if !p.lane.starved && (!p.fetching.pulling && p.fetching.poll == nil || p.sparse) {
		p.lane.replan = true
	}
	p.e.feedStarved()
}

// fetchAfter keeps p out of the fetch set until t.
func (p *partition) fetchAfter(t, now instant) {
	if t > max(now, p.fetching.notBefore) {
		p.fetching.notBefore = t
		p.e.at(t, p, func(instant) { p.lane.replan = true })
	}
}

// planFetches starts the requests that a lane's partitions need and its memory allows.
func (e *pipeline) planFetches(l *lane, now instant) {
	if e.stopping || len(l.partitions) == 0 {
		return
	}
	hungry := 1
	for _, p := range l.partitions {
		if p.fetching.behind && p.fetching.notBefore <= now || p.used > 0 {
			hungry++
		}
	}
	share := max(l.limit/hungry, 2*leastSlice)
	l.starved = false
	var topic wire.Topic
	var topicOf *stage
	for i := range l.partitions {
		p := l.partitions[(i+l.rotation)%len(l.partitions)]
		if !p.wantsRecords(share, now) {
			continue
		}
		if p.stage != topicOf {
			topic, _ = e.client.Cached(p.stage.Topic)
			topicOf = p.stage
		}
		node, err := topic.Leader(p.source.partition)
		if err != nil {
			p.fetchFailed(err, now)
			continue
		}
		f := l.feeds[node]
		if f == nil {
			f = &feed{}
			l.feeds[node] = f
		}
		if p.fetching.behind {
			f.behind = append(f.behind, p)
		} else {
			f.caughtUp = append(f.caughtUp, p)
			f.uncovered = f.uncovered || p.fetching.poll == nil
		}
	}
	l.rotation++
	for node, f := range l.feeds {
		for len(f.behind) > 0 && f.pulls < pullsAtOnce {
			if !e.pull(l, node, f, share) {
				break
			}
		}
		if f.uncovered && f.polls < len(pollWaits) && !f.resting {
			e.poll(l, node, f, now)
		}
		clear(f.behind)
		clear(f.caughtUp)
		f.behind, f.caughtUp, f.uncovered = f.behind[:0], f.caughtUp[:0], false
	}
	if l.usedAtPlan = l.used; l.starved {
		e.evictSoon(l, now)
	}
}

// wantsRecords reports whether p belongs in the fetch set.
func (p *partition) wantsRecords(share int, now instant) bool {
	l := p.lane
	if p.sparse && (p.used > share || l.used > l.limit/2) {
		p.compact()
	}
	if p.state != active || p.fetching.pulling || p.fetching.evicted || p.fetching.notBefore > now {
		return false
	}
	buffered := 0
	for _, c := range p.chunks {
		if buffered += c.size(); buffered > min(share, 3*largestSlice)/2 {
			return false
		}
	}
	if p.used > 0 && l.used >= l.limit/4*3 || l.used >= l.limit {
		l.starved = true
		return false
	}
	return true
}

// pull requests records for as many of the feed's partitions that are behind as fit, and reports whether any did.
func (e *pipeline) pull(l *lane, node int32, f *feed, share int) bool {
	room := min(l.limit-l.used, largestPull)
	if room <= 0 {
		l.starved = true
		return false
	}
	r := &request{lane: l, node: node}
	taken := 0
	for _, p := range f.behind {
		slice := max(min(share/2, (l.limit-l.used)/8, largestSlice), leastSlice)
		bytes := max(slice/max(p.fetching.expansion, 1), p.fetching.batchSize+batchPrefix)
		slice = max(slice, bytes*p.fetching.expansion, bytes)
		if taken > 0 && r.reserved+slice > room {
			break
		}
		if !e.fits(l, slice) {
			l.starved = true
			return false
		}
		r.add(p, bytes, slice)
		r.reserved += slice
		r.MaxBytes += int32(bytes)
		p.fetching.pulling, p.fetching.poll = true, nil
		taken++
	}
	f.behind = append(f.behind[:0], f.behind[taken:]...)
	l.rotation += taken
	l.used += r.reserved
	r.budget = r.reserved
	f.pulls++
	e.background.Go(func() { e.fetch(r) })
	return true
}

// poll waits at a broker for any of the feed's partitions that have caught up.
func (e *pipeline) poll(l *lane, node int32, f *feed, now instant) {
	n := len(f.caughtUp)
	if rest := time.Duration(n) * pollRest; rest > time.Millisecond {
		f.resting = true
		e.at(now.add(rest), nil, func(instant) { f.resting, l.replan = false, true })
	}
	r := &request{lane: l, node: node, budget: min(largestPoll, l.limit/16), asks: make([]ask, 0, n)}
	r.Partitions, r.MaxBytes, r.MaxWait = make([]wire.FetchPartition, 0, n), int32(r.budget), pollWaits[f.polls]
	for _, p := range f.caughtUp {
		r.add(p, r.budget/2, r.budget/2)
		p.fetching.poll = r
	}
	f.polls++
	e.background.Go(func() { e.fetch(r) })
}

func (r *request) add(p *partition, bytes, budget int) {
	r.asks = append(r.asks, ask{p, budget, p.inherited, p.fetching.confirmed})
	r.Partitions = append(r.Partitions, wire.FetchPartition{
		Topic: p.source.topic, Partition: p.source.partition, Offset: p.position, MaxBytes: int32(bytes),
	})
}
