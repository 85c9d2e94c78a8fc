package retry

import (
	"errors"
	"fmt"
	"sort"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// clockSlack keeps the longest wait believable on a host whose clock is a little behind.
const clockSlack = time.Minute

// delivery is one partition's part of a response, decoded.
type delivery struct {
	chunk         *chunk
	next, end     int64
	budget        int // what was reserved for it
	used, partial int // bytes on the wire, of its whole batches and of one that was cut off
	expansion     int
	err           error
	confirmed     int64 // see fetchState
	malformed     bool
}

// fetch makes a request and hands its records to their partitions.
func (e *pipeline) fetch(r *request) {
	answers, err := e.client.Fetch(e.ctx, r.node, r.FetchRequest)
	deliveries := make([]delivery, len(r.asks))
	fetched, budget := clock(), r.budget
	for i, a := range r.asks {
		d := &deliveries[i]
		d.next = r.Partitions[i].Offset
		if r.reserved > 0 {
			d.budget = 2 * a.budget
		}
		if d.err = err; err != nil {
			continue
		}
		// Once expanded records have spent the budget, the rest is left to be fetched again.
		if d.end, d.err = answers[i].End, answers[i].Err; d.err == nil && len(answers[i].Data) > 0 && budget > 0 {
			budget -= e.decode(d, a, answers[i], fetched)
		}
	}
	if e.cfg.Order == Strict && r.lane == e.lanes[mainLane] {
		e.confirmCount(r, deliveries)
	}

	now := e.lock()
	defer e.unlock(now)
	l := r.lane
	l.replan = true
	e.feedStarved()
	if l.used -= r.reserved; r.reserved > 0 {
		l.feeds[r.node].pulls--
	} else {
		l.feeds[r.node].polls--
	}
	for i, a := range r.asks {
		p := a.part
		current := r.reserved > 0 || p.fetching.poll == r
		if r.reserved > 0 {
			p.fetching.pulling = false
		} else if current {
			p.fetching.poll = nil
		}
		d := &deliveries[i]
		if p.state == active && p.position == r.Partitions[i].Offset && (current || d.next > p.position) {
			p.receive(d, now)
		}
	}
}

// decode fills in d, and returns by how much its records have grown in memory through decompression.
func (e *pipeline) decode(d *delivery, a ask, answer wire.Fetched, fetched instant) int {
	decoded, err := batch.Decode(answer.Data, batch.Options{
		From: d.next, Aborted: answer.Aborted, MaxBatchBytes: e.cfg.MaxBatchBytes, Budget: 2 * a.budget,
	})
	c := &chunk{Block: decoded.Block, source: a.part.source, fetched: fetched, refs: 1}
	size := c.Size()
	d.chunk, d.next, d.partial, d.err, d.malformed = c, decoded.Next, decoded.Partial, err, err != nil
	d.used, d.expansion = decoded.Used, size/len(answer.Data)
	if decoded.Used > 0 && decoded.Used < len(answer.Data) && decoded.Partial == 0 { // the budget ended it
		d.expansion = size / decoded.Used
	}
	if c.source.kind != topology.Main || len(a.skip) > 0 {
		c.Keep(func(i int) bool { return !a.skips(c.Offset(i)) && e.admit(c, i, a.part.stage.Delay) })
	}
	return max(0, size-len(answer.Data)-len(answer.Data)/2)
}

func (a ask) skips(offset int64) bool {
	i := sort.Search(len(a.skip), func(i int) bool { return a.skip[i].To > offset })
	return i < len(a.skip) && a.skip[i].From <= offset
}

// admit reports whether record i is this group's. In a retry topic it also adds the record's due time to c.
func (e *pipeline) admit(c *chunk, i int, delay time.Duration) bool {
	if c.source.kind == topology.Main {
		return true
	}
	group, millis := envelope.Peek(c.Headers(i))
	if route := &e.cfg.Route; string(group) != route.Group && !route.Owns(string(group)) {
		return false
	}
	if c.source.kind == topology.Retry {
		due := atMillis(millis)
		if millis == 0 || due.sub(c.fetched) > topology.MaxDelay+clockSlack {
			due = atMillis(c.Time(i)).add(delay)
		}
		if c.due == nil {
			c.due = make([]instant, 0, c.Len()-i)
		}
		c.due = append(c.due, due)
	}
	return true
}

// receive takes the answer to a fetch from p's position.
func (p *partition) receive(d *delivery, now instant) {
	f := &p.fetching
	if f.evicted || p.pausedUntil.sub(now) > fetchLead { // it left the fetch set while this request was under way
		f.behind = f.behind || d.next > p.position
		return
	}
	if d.next > p.position && d.chunk.size() > d.budget && !p.e.fits(p.lane, d.chunk.size()) {
		f.poll, f.behind, f.batchSize, f.expansion = nil, true, d.used, d.expansion // fetch it again when there is room
		return
	}
	if d.next > p.position {
		p.position, f.poll, f.expansion, f.confirmed = d.next, nil, d.expansion, max(f.confirmed, d.confirmed)
		if d.chunk.Len() > 0 {
			p.chunks = append(p.chunks, d.chunk)
			p.charge(d.chunk.size())
			p.offer()
		} else {
			p.stage.commitSoon()
		}
	}
	switch {
	case d.malformed:
		fix := "if the batch is damaged, stop the group and move its offset past it"
		if errors.Is(d.err, batch.ErrTooLarge) {
			fix = "raise MaxBatchBytes, or stop the group and move its offset past the batch"
		}
		p.report(ProblemFetch, p.position, "cannot read a batch: "+d.err.Error(), fix, 0, now)
		p.fetchAfter(now.add(5*time.Second), now)
	case errors.Is(d.err, kafka.OffsetOutOfRange):
		f.pulling = true // nothing else may fetch it meanwhile
		position := p.position
		p.e.background.Go(func() { p.relocate(position) })
	case d.err != nil:
		p.fetchFailed(d.err, now)
	default:
		if f.behind, f.failures = p.position < d.end, 0; d.chunk != nil || !f.behind {
			f.batchSize = d.partial
		}
		p.resolve(ProblemFetch)
		if f.behind && d.chunk == nil { // a new leader, or a compacted log, may report records that it does not serve
			p.fetchAfter(now.add(time.Millisecond<<min(f.blanks, 9)), now)
			f.blanks++
		} else {
			f.blanks = 0
		}
	}
}

// fetchFailed backs off, and has the partition's leader looked up again.
func (p *partition) fetchFailed(err error, now instant) {
	f, e, l := &p.fetching, p.e, p.lane
	f.poll, f.behind = nil, true
	p.fetchAfter(now.add(min(25*time.Millisecond<<min(f.failures, 8), 2*time.Second)), now)
	f.failures++
	p.report(ProblemFetch, p.position, fmt.Sprint("cannot fetch: ", err), readFix(p.source.topic, err), patienceFor(err), now)
	if errors.Is(err, kafka.UnknownTopicOrPartition) && !p.stage.Retired {
		p.stage.verify()
	}
	if l.refreshing {
		return
	}
	l.refreshing = true
	e.background.Go(func() {
		_, _ = e.client.Metadata(e.ctx, e.topics()...) // the next fetch reports what is wrong
		e.locked(func(instant) { l.refreshing = false })
	})
}

func readFix(topic string, err error) string {
	switch {
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		return "allow this principal to read " + topic
	case errors.Is(err, kafka.UnknownTopicOrPartition):
		return "create " + topic
	}
	return "check the brokers; reading resumes by itself"
}
