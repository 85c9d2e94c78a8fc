package main

import (
	"context"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

func (t *trial) victim(random *rand.Rand, f *audit.Fault) *process {
	p := pick(random, t.workers...)
	f.Worker = p.Worker
	return p
}

func killWorker(ctx context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	p := t.victim(random, f)
	p.end(syscall.SIGKILL)
	sleep(ctx, between(random, 0, 3*time.Second))
	return p.start()
}

// freezeWorker stops a worker until its partitions have moved, and lets it go on with what it had in hand.
func freezeWorker(ctx context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	p := t.victim(random, f)
	p.signal(syscall.SIGSTOP)
	sleep(ctx, sessionTimeout+between(random, time.Second, 4*time.Second))
	p.signal(syscall.SIGCONT)
	return nil
}

// restartWorker is a deployment: two rebalances, which by themselves may repeat nothing.
func restartWorker(_ context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	p := t.victim(random, f)
	f.Harmless = true
	p.end(syscall.SIGTERM)
	return p.start()
}

// deafenHandler has a call of each route ignore its context. Other faults go on meanwhile.
func deafenHandler(_ context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	t.victim(random, f).signal(syscall.SIGUSR1)
	f.End = time.Now().Add(deafFor)
	return nil
}
