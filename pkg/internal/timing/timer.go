package timing

import "time"

// Timer is [time.AfterFunc] without the millisecond by which that is late in an idle process on Linux.
type Timer struct {
	timer *time.Timer
	waker waker
}

// AfterFunc calls f in its own goroutine after d.
func AfterFunc(d time.Duration, f func()) *Timer {
	t := &Timer{waker: newWaker(), timer: time.AfterFunc(d, f)}
	t.waker.set(d)
	return t
}

// Reset has the function called after d, instead of when it was due.
func (t *Timer) Reset(d time.Duration) {
	t.timer.Reset(d)
	t.waker.set(d)
}

// Close stops the timer, and frees what makes it punctual.
func (t *Timer) Close() {
	t.timer.Stop()
	t.waker.close()
}
