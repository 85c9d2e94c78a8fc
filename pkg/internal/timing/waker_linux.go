package timing

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// waker interrupts the runtime's wait in epoll, whose timeout is in whole milliseconds, so that it looks at its timers.
// It is a timerfd that nobody reads. If a system call fails, the timers are merely as late as usual.
type waker struct{ file *os.File }

func newWaker() waker {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return waker{}
	}
	return waker{os.NewFile(uintptr(fd), "timerfd")} // adds it to the runtime's epoll
}

func (w waker) set(d time.Duration) {
	if conn, err := w.file.SyscallConn(); err == nil && d > 0 {
		_ = conn.Control(func(fd uintptr) {
			_ = unix.TimerfdSettime(int(fd), 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
		})
	}
}

func (w waker) close() { _ = w.file.Close() }
