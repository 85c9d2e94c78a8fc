package idempotent

import (
	"context"
	"math/rand/v2"
	"time"
)

// persist repeats try, with growing pauses, while it fails with a passing error
// and ctx lasts. It returns the last error.
func persist(ctx context.Context, passing func(error) bool, try func() error) error {
	const longestPause = 200 * time.Millisecond
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := try()
		if err == nil || !passing(err) || !sleep(ctx, rand.N(pause)) { //nolint:gosec // jitter
			return err
		}
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
