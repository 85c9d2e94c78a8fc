package timing

import (
	"errors"
	"os"
	"testing"
	"time"
)

func TestWakerIsWatchedByTheRuntimeUntilClosed(t *testing.T) {
	timer := AfterFunc(time.Millisecond, func() {})
	file, expirations := timer.waker.file, make([]byte, 8)
	if err := file.SetReadDeadline(time.Now().Add(time.Minute)); err != nil { // only a watched file has deadlines
		t.Fatal(err)
	}
	if _, err := file.Read(expirations); err != nil {
		t.Fatal(err)
	}
	timer.Close()
	if _, err := file.Read(expirations); !errors.Is(err, os.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestWakerThatCouldNotBeMadeDoesNothing(t *testing.T) {
	fired := make(chan struct{})
	timer := &Timer{timer: time.AfterFunc(time.Hour, func() { close(fired) })}
	defer timer.Close()
	timer.Reset(time.Millisecond)
	select {
	case <-fired:
	case <-time.After(time.Minute):
		t.Error("it did not fire")
	}
}
