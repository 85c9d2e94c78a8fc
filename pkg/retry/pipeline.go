package retry

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/gate"
	"github.com/reprise-kafka/reprise/pkg/internal/produce"
	"github.com/reprise-kafka/reprise/pkg/internal/queue"
	"github.com/reprise-kafka/reprise/pkg/internal/timing"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// pipeline takes the records of some stages through one handler. A record's way is
//
//	fetch.go     into a chunk at the end of its partition's buffer
//	cursor.go    past the cursor, once it is due
//	task.go      to the front of its key's line
//	dispatch.go  into a run, when a slot is free
//	worker.go    through the handler
//	exchange.go  back under the lock
//	settle.go    to the fate that decide.go gives it
//	forward.go   into its next topic, until that is acknowledged
//	commit.go    below the committed offset
//
// One lock guards all of this state. It is never held during I/O or the user's code, and is taken for each fetch, run
// and acknowledged batch, not for each record. Methods that take the time as an argument expect it held. They only note
// what has changed: unlock starts whatever that calls for.
type pipeline struct {
	cfg     Config
	policy  *policy
	budget  budget
	handler Handler
	batches BatchHandler // instead of handler
	width   int          // the most records in a call
	log     zerolog.Logger
	journal *journal

	// Set by start.
	values     context.Context // Run's, without its end
	ctx        context.Context // ends after the drain
	client     *wire.Client
	producer   *produce.Producer[*ticket]
	background sync.WaitGroup

	queued atomic.Pointer[worker] // the latest to wait in exchange

	mu      sync.Mutex
	settled sync.Cond // a draining partition has less to wait for
	stages  []*stage
	lanes   [2]*lane
	turn    int // the lane that is asked first

	runs      map[*run]struct{} // one for each worker
	spareTask spare[task]
	spareLine spare[line]
	postings  []*posting // scratch
	streaks   []*run
	searching bool // a worker has been started and has not yet looked for work
	limiter   *rate.Limiter
	paused    bool
	stopping  bool

	gate      *gate.Gate
	suspended queue.FIFO[*task] // held back until the gate opens
	probes    int
	outage    trouble

	alarms             queue.Heap[instant, alarm]
	timer              *timing.Timer
	timerAt            instant
	watchAt, recheckAt instant // when to look at the streaks, and for work

	unacknowledged int           // bytes of forwards
	stalledBytes   int           // of those that have failed a try
	throttled      []*partition  // wait for that to fall
	scratch        batch.Headers // for encoding a forward
	strict         strictState
	handOff        trouble // of Consumer.Forward
	repairAt       instant // the earliest time to provision again

	deadLetters                 map[Reason]uint64
	forwardErrors, commitErrors uint64
	deferred                    []func() // to run once the lock is free
}

// The lanes. Each has its own memory and fetches, so that neither can crowd out the other.
const (
	mainLane = iota
	retryLane
)

// lane is the work of either the main topic or the retries.
type lane struct {
	partitions []*partition
	cursors    queue.FIFO[*partition] // may have a record to offer
	tasks      queue.FIFO[*task]      // wait only for a slot
	running    int

	forming   []*task // the next call
	formingAt instant
	urgent    bool // records wait behind it that it cannot take

	feeds      map[int32]*feed // by broker
	replan     bool            // what to fetch may have changed
	rotation   int             // the partition that is served first
	refreshing bool            // leaders are being looked up

	laneMemory
}

// alarm is something to do at a set time.
type alarm struct {
	part *partition
	ring func(now instant)
}

func newPipeline(cfg Config, p *policy, log zerolog.Logger) *pipeline {
	e := &pipeline{
		cfg: cfg, policy: p, budget: newBudget(cfg), width: max(1, cfg.Batch.Size), log: log, journal: newJournal(log),
		gate:        gate.New(cfg.Concurrency, cfg.Breaker),
		runs:        map[*run]struct{}{},
		deadLetters: zeroes(ReasonExhausted, ReasonPermanent, ReasonGaveUp, ReasonDelayTooLong),
	}
	e.settled.L = &e.mu
	for i, limit := range [...]int{mainLane: e.budget.main, retryLane: e.budget.retries} {
		e.lanes[i] = &lane{laneMemory: laneMemory{limit: limit}, feeds: map[int32]*feed{}}
	}
	if cfg.RateLimit > 0 {
		e.width = int(min(float64(e.width), math.Ceil(cfg.RateLimit)))
		lateTimer := int(min(cfg.RateLimit/100, 1<<20))
		e.limiter = rate.NewLimiter(rate.Limit(cfg.RateLimit), e.width+lateTimer)
	}
	return e
}

// lock takes the lock and returns the time.
func (e *pipeline) lock() instant {
	e.mu.Lock()
	return clock()
}

// unlock starts the fetches, workers and timer that the state now calls for, and releases the lock.
func (e *pipeline) unlock(now instant) {
	for _, l := range e.lanes {
		if l.replan {
			l.replan = false
			e.planFetches(l, now)
		}
	}
	if !e.searching && e.mayDispatch(now) && e.hasWork(now) {
		e.searching = true
		go e.work()
	}
	e.setTimer(now)
	deferred := e.deferred
	e.deferred = nil
	e.mu.Unlock()
	for _, f := range deferred {
		f()
	}
}

// locked runs f under the lock.
func (e *pipeline) locked(f func(now instant)) {
	now := e.lock()
	f(now)
	e.unlock(now)
}

// afterUnlock defers I/O or the user's code. Nil is nothing to do.
func (e *pipeline) afterUnlock(f func()) {
	if f != nil {
		e.deferred = append(e.deferred, f)
	}
}

// at calls ring under the lock at time t, unless p has been dropped by then.
func (e *pipeline) at(t instant, p *partition, ring func(now instant)) {
	e.alarms.Push(t, alarm{p, ring})
}

// recheck looks for work again at time t.
func (e *pipeline) recheck(t instant) { e.recheckAt = earliest(e.recheckAt, t) }

// setTimer keeps the pipeline's one timer set for the earliest thing to do.
func (e *pipeline) setTimer(now instant) {
	next := earliest(e.watchAt, e.recheckAt)
	if e.alarms.Len() > 0 {
		next = earliest(next, e.alarms.Lowest())
	}
	if next == 0 || e.timerAt != 0 && e.timerAt <= next {
		return
	}
	// A timer ignores changes to the wall clock, and time that the host spends suspended.
	e.timerAt = min(next, now.add(time.Minute))
	if e.timer == nil {
		e.timer = timing.AfterFunc(e.timerAt.sub(now), func() { e.locked(e.ring) })
	} else {
		e.timer.Reset(e.timerAt.sub(now))
	}
}

func (e *pipeline) ring(now instant) {
	e.timerAt = 0
	if e.recheckAt <= now {
		e.recheckAt = 0
	}
	if e.watchAt != 0 && e.watchAt <= now {
		e.watchStreaks(now)
	}
	for e.alarms.Len() > 0 && e.alarms.Lowest() <= now {
		e.alarms.Pop().ring(now)
	}
}

// earliest treats 0 as never.
func earliest(a, b instant) instant {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
