package retry

// exchange settles the worker's run and gives it the next, and reports false if there is none.
//
// Thousands of workers that each waited for the lock would pass it from one to the next at the scheduler's pace. So
// only the first to arrive waits for it, and then serves all who have queued behind it meanwhile.
func (w *worker) exchange() bool {
	e := w.e
	w.nextContext = e.newContext() // an allocation may have to help the collector, so not under the lock
	if first := w.enqueue(); !first {
		return <-w.served
	}
	now := e.lock()
	defer e.unlock(now)
	for other := e.queued.Swap(nil); other != w; {
		ahead := other.ahead
		other.served <- other.serve(now)
		other = ahead
	}
	return w.serve(now)
}

func (w *worker) enqueue() (first bool) {
	for {
		ahead := w.e.queued.Load()
		if w.ahead = ahead; w.e.queued.CompareAndSwap(ahead, w) {
			return ahead == nil
		}
	}
}

// serve is the part of exchange that needs the lock.
func (w *worker) serve(now instant) bool {
	e, r := w.e, &w.run
	if r.lane != nil {
		w.settle(now)
	} else { // the worker is new
		e.searching, e.runs[r] = false, struct{}{}
	}
	if !e.claim(r, now) {
		delete(e.runs, r)
		return false
	}
	r.ctx.Store(w.nextContext)
	return true
}
