package main

import (
	"context"
	"fmt"
	"time"
)

const (
	awaitWithin = 3 * time.Minute
	tryWithin   = 20 * time.Second
)

// sleep reports whether it slept the whole time.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// await calls try until it returns nil. If time runs out, it returns the last error.
func await(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, awaitWithin)
	defer cancel()
	for {
		once, cancel := context.WithTimeout(ctx, tryWithin)
		err := try(once)
		cancel()
		if err == nil {
			return nil
		}
		if !sleep(ctx, 250*time.Millisecond) {
			return fmt.Errorf("gave up waiting: %w", err)
		}
	}
}
