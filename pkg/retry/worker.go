package retry

import (
	"errors"
	"fmt"
	"time"
)

// slabSize is how many messages are allocated at a time. They are never reused, since a handler may keep them.
const slabSize = 64

var errStrangeBatchError = errors.New("the BatchError names a message that is not in the batch; use the pointers that the handler was given")

// worker is a goroutine that executes runs for as long as it finds any.
type worker struct {
	e       *pipeline
	slab    []Message
	slabs   int
	skipped time.Duration // by a rehearsal, which does not wait

	// The latest call.
	run      *run
	from     int       // in a streak, the index of its first record
	batch    []Message // nil for a Handler
	failures []failure // by record, if any failed; one with no error is a success
	handled  int       // records in the run so far
	took     time.Duration
}

func (e *pipeline) work() {
	now := e.lock()
	e.searching = false
	(&worker{e: e}).loop(now)
}

// loop is entered with the lock held.
func (w *worker) loop(now instant) {
	e := w.e
	defer func() {
		if w.run != nil { // the handler called runtime.Goexit, as a test's FailNow does
			w.conclude(errors.New("the handler's goroutine exited"))
			e.locked(w.settle)
		}
	}()
	for w.run = e.claim(now); w.run != nil; w.run = e.claim(now) {
		e.unlock(now)
		w.conclude(w.execute(w.run))
		now = e.lock()
		w.settle(now)
	}
	e.unlock(now)
}

// execute makes the run's calls, and returns the result of the last.
func (w *worker) execute(r *run) error {
	r.firstBegan = time.Now()
	if r.chunk == nil {
		r.began.Store(&r.firstBegan)
		w.handled = len(r.inputs)
		return w.call(r.ctx.Load(), len(r.inputs))
	}
	ctx := r.ctx.Load()
	for w.from = r.from; ; {
		next := min(w.from+w.e.width, r.to)
		w.handled = next - r.from
		if err := w.call(ctx, next-w.from); err != nil {
			return err
		}
		if ctx.armed.Load() != nil {
			ctx.end()
			ctx = new(callContext)
			r.newContext(w.e, ctx)
		}
		if !r.at.CompareAndSwap(int64(w.from), int64(next)) || next == r.to {
			return nil
		}
		w.from = next
	}
}

// input returns record i of the latest call.
func (w *worker) input(i int) input {
	if c := w.run.chunk; c != nil {
		return input{record: record{c, w.from + i}}
	}
	return w.run.inputs[i]
}

// call passes n records to the handler.
func (w *worker) call(ctx *callContext, n int) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = newPanicError(fmt.Sprint(v))
		}
	}()
	if len(w.slab) < n { // a worker that lives for one call should not pay for many
		w.slab = make([]Message, max(n, min(1<<min(w.slabs, 8), slabSize)))
		w.slabs++
	}
	messages := w.slab[:n]
	w.slab = w.slab[n:]
	for i := range messages {
		m, r := &messages[i], w.input(i).record
		m.Key, m.Value, m.record = r.key(), r.value(), r
	}
	if w.e.batches == nil {
		return w.e.handler(ctx, &messages[0])
	}
	w.batch = messages
	batch := make([]*Message, n)
	for i := range batch {
		batch[i] = &messages[i]
	}
	return w.e.batches(ctx, batch)
}

// conclude ends the latest call's context and judges its failures.
func (w *worker) conclude(err error) {
	r, e := w.run, w.e
	ended := time.Now()
	w.took = ended.Sub(r.firstBegan)
	r.ctx.Load().end()
	clear(w.failures)
	if w.failures = w.failures[:0]; err == nil {
		return
	}
	began := r.began.Load()
	timedOut := began != nil && ended.Sub(*began) >= e.cfg.Timeout
	errorOf := errorsOf(err, w.batch)
	for i := range max(1, len(w.batch)) {
		var f failure
		if err := errorOf(i); err != nil {
			if timedOut {
				err = &timeoutError{err, e.cfg.Timeout}
			}
			in := w.input(i)
			f = e.policy.judge(in.record, in.history, err, instant(ended.UnixNano()).add(w.skipped))
		}
		w.failures = append(w.failures, f)
	}
}

// errorsOf spreads what a call returned over its messages. Batch is nil for a call to a Handler.
func errorsOf(err error, batch []Message) func(i int) error {
	if each, ok := err.(BatchError); ok && batch != nil { //nolint:errorlint // a wrapper may add a failure of the whole batch
		known := 0
		for i := range batch {
			if _, ok := each[&batch[i]]; ok {
				known++
			}
		}
		if known == len(each) {
			return func(i int) error { return each[&batch[i]] }
		}
		err = errStrangeBatchError
	}
	return func(int) error { return err }
}
