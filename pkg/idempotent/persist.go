package idempotent

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/timing"
)

// persist repeats try, with growing pauses, while it fails with a passing error
// and ctx lasts. It returns the last error.
func persist(ctx context.Context, passing func(error) bool, try func() error) error {
	const longestPause = 200 * time.Millisecond
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := try()
		if err == nil || !passing(err) || !timing.Sleep(ctx, rand.N(pause)) { //nolint:gosec // jitter
			return err
		}
	}
}
