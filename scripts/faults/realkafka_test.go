//go:build realkafka

package main

import "testing"

func TestShortRun(t *testing.T) {
	t.Parallel()
	runMode(t, "short")
}
