package retry

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

const (
	// slabSize is how many of a streak's messages are allocated at a time. None is reused, since a handler may keep it.
	slabSize = 64
	// mostHeaderBytes ends a streak whose failures have produced this many.
	mostHeaderBytes = 256 << 10
)

var errStrangeBatchError = errors.New("the BatchError names a message that is not in the batch; use the pointers that the handler was given")

// worker is a goroutine that executes runs for as long as it finds any.
type worker struct {
	e       *pipeline
	skipped time.Duration // by a rehearsal, which does not wait

	// See exchange.go.
	ahead       *worker
	served      chan bool
	nextContext *callContext

	run         run
	slab        []Message
	handled     int // records so far
	began, took time.Duration

	// The latest call.
	from     int       // in a streak, the index of its first record
	batch    []Message // nil for a Handler
	failures []failure // by record, if any failed; one with no error is a success

	scratch batch.Headers
	headers []byte // of the run's forwards
}

var spareWorkers = sync.Pool{New: func() any { return &worker{served: make(chan bool, 1)} }}

func (e *pipeline) work() {
	w, _ := spareWorkers.Get().(*worker)
	w.e = e
	executing := false
	defer func() {
		if executing { // the handler called runtime.Goexit, as a test's FailNow does
			w.judge(errors.New("the handler's goroutine exited"))
			w.conclude()
			e.locked(func(now instant) {
				w.settle(now)
				delete(e.runs, &w.run)
			})
		}
		clear(w.failures[:cap(w.failures)])
		*w = worker{served: w.served, failures: w.failures[:0], scratch: w.scratch, headers: w.headers}
		spareWorkers.Put(w)
	}()
	for w.exchange() {
		executing = true
		w.execute()
		executing = false
		w.conclude()
	}
}

// execute makes the run's calls. It leaves the failures of the last, and has posted those of the others in the run.
func (w *worker) execute() {
	r := &w.run
	w.began = uptime()
	w.forgetFailures()
	w.slab, w.batch, w.headers = nil, nil, w.headers[:0]
	ctx := r.ctx.Load()
	if r.chunk == nil {
		ctx.begin(w.began)
		w.handled = len(r.inputs)
		if err := w.call(ctx, make([]Message, len(r.inputs))); err != nil {
			w.judge(err)
		}
		return
	}
	width := w.e.width
	for w.from = r.from; w.from < r.to; {
		n := min(width, r.to-w.from)
		if len(w.slab) < n {
			w.slab = make([]Message, max(n, min(slabSize, r.to-w.from)))
		}
		messages := w.slab[:n]
		w.slab, w.handled = w.slab[n:], w.from+n-r.from
		err := w.call(ctx, messages)
		if err != nil && !w.post(err) {
			return
		}
		if ctx.armed.Load() != nil {
			ctx.end()
			ctx = w.e.newContext()
			r.ctx.Store(ctx)
		}
		if !r.at.CompareAndSwap(int64(w.from), int64(w.from+n)) {
			return
		}
		if w.from += n; err != nil {
			w.logPosted()
		}
	}
}

// input returns record i of the latest call.
func (w *worker) input(i int) input {
	if c := w.run.chunk; c != nil {
		return input{record: record{c, w.from + i}}
	}
	return w.run.inputs[i]
}

// call fills in the messages and passes them to the handler.
func (w *worker) call(ctx *callContext, messages []Message) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = newPanicError(fmt.Sprint(v))
		}
	}()
	for i := range messages {
		m, r := &messages[i], w.input(i).record
		m.Key, m.Value, m.record = r.key(), r.value(), r
	}
	if w.e.batches == nil {
		return w.e.handler(ctx, &messages[0])
	}
	w.batch = messages
	pointers := make([]*Message, len(messages))
	for i := range pointers {
		pointers[i] = &messages[i]
	}
	return w.e.batches(ctx, pointers)
}

// judge works out the fate of each record that the latest call failed, and encodes its forward.
func (w *worker) judge(err error) {
	e, now, timedOut := w.e, clock().add(w.skipped), w.run.ctx.Load().expired()
	each, err := w.errorsOf(err)
	n := max(1, len(w.batch))
	if cap(w.failures) < n {
		w.failures = make([]failure, n)
	}
	w.failures = w.failures[:n]
	for i := range w.failures {
		f := &w.failures[i]
		if each != nil {
			err = each[&w.batch[i]]
		}
		if f.err = err; err == nil {
			continue
		}
		if timedOut {
			f.err = &timeoutError{err, e.cfg.Timeout}
		}
		in := w.input(i)
		if e.policy.judge(f, in.record, in.history, now); f.outcome != RetriedInPlace {
			f.encode(&w.scratch, e.cfg.RecovererHeaders)
			w.headers = append(w.headers, w.scratch.Bytes...)
			f.forward.Headers.Bytes = w.headers[len(w.headers)-len(w.scratch.Bytes):]
		}
	}
}

// errorsOf returns either an error for each message of a batch, or one for all.
func (w *worker) errorsOf(err error) (BatchError, error) {
	each, ok := err.(BatchError) //nolint:errorlint // a wrapper may add a failure of the whole batch
	if !ok || w.batch == nil {
		return nil, err
	}
	known := 0
	for i := range w.batch {
		if _, ok := each[&w.batch[i]]; ok {
			known++
		}
	}
	if known < len(each) {
		return nil, errStrangeBatchError
	}
	return each, nil
}

// post judges a streak's failed call. If its failures need only be forwarded, it leaves them in the run for whoever
// ends the streak, and reports that the streak can go on.
func (w *worker) post(err error) bool {
	w.judge(err)
	r := &w.run
	if !r.posts || len(w.headers) > mostHeaderBytes {
		return false
	}
	for i := range w.failures {
		if f := &w.failures[i]; f.err != nil && (f.outcome == RetriedInPlace || f.mark == markDown) {
			return false
		}
	}
	last := r.posted.Load()
	for i := range w.failures {
		if f := &w.failures[i]; f.err != nil {
			last = &posting{index: f.record.index, forward: f.forward, ticket: f.ticket(), before: last}
		}
	}
	r.posted.Store(last)
	return true
}

func (w *worker) logPosted() {
	for i := range w.failures {
		if f := &w.failures[i]; f.err != nil {
			if line := w.e.attemptLine(f); line != nil {
				line()
			}
		}
	}
	w.forgetFailures()
}

// forgetFailures keeps the last failures from pinning their chunks. Their envelopes stay, for the strings to be reused.
func (w *worker) forgetFailures() {
	for i := range w.failures {
		f := &w.failures[i]
		f.record, f.own, f.forward, f.err = record{}, batch.Headers{}, batch.Record{}, nil
	}
	w.failures = w.failures[:0]
}

// conclude ends the run's last call.
func (w *worker) conclude() {
	w.took = uptime() - w.began
	w.run.ctx.Load().end()
}
