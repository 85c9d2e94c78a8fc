package timing

import (
	"context"
	"testing"
	"time"
)

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if !Sleep(ctx, time.Nanosecond) {
		t.Error("a live context cut the sleep short")
	}
	if cancel(); Sleep(ctx, time.Hour) || Sleep(ctx, 0) {
		t.Error("slept under a context that had ended")
	}
}

func TestEarlierTakesZeroForNone(t *testing.T) {
	none, first, second := time.Time{}, time.Unix(1, 0), time.Unix(2, 0)
	for _, pair := range [][2]time.Time{{first, second}, {second, first}, {none, first}, {first, none}} {
		if got := Earlier(pair[0], pair[1]); !got.Equal(first) {
			t.Errorf("Earlier(%v) = %v", pair, got)
		}
	}
}
