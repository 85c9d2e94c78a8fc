//go:build !linux

package timing

import "time"

// waker has nothing to do where the runtime does not wait in epoll.
type waker struct{}

func newWaker() waker           { return waker{} }
func (waker) set(time.Duration) {}
func (waker) close()            {}
