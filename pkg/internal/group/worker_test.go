package group_test

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/reprise-kafka/reprise/pkg/internal/group"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// worker runs a Member. When revoked, it commits the offset 42.
type worker struct {
	*owner
	*group.Member
	cancel context.CancelFunc
	done   chan struct{}
	err    error // Run's, once done is closed

	revoked, lost, draining, joins atomic.Int32 // partitions, partitions, calls, calls
	drain                          sync.RWMutex // Revoked waits for it
	failure, commitErr             atomic.Pointer[error]
}

func (s *scene) start(options ...func(*group.Config)) *worker {
	w := &worker{done: make(chan struct{})}
	cfg := group.Config{
		Group: s.group, Topic: s.topic, SessionTimeout: 2 * patience,
		Log:      zerolog.New(zerolog.NewTestWriter(s.t)),
		Assigned: func(partitions []int32) { w.take(partitions) },
		Revoked:  w.onRevoked,
		Lost: func(partitions []int32) {
			w.give(partitions)
			w.lost.Add(int32(len(partitions)))
		},
		Health: func(err error) {
			if err == nil {
				w.joins.Add(1)
			} else {
				w.failure.Store(&err)
			}
		},
	}
	for _, option := range options {
		option(&cfg)
	}
	client := wire.New(s.cluster)
	w.owner, w.Member = s.newOwner(cfg.Topic, true), group.New(client, cfg)
	w.Hurry()

	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel
	w.stop = func() { cancel(); w.wait() }
	go func() {
		defer close(w.done)
		defer client.Close()
		w.err = w.Run(ctx)
	}()
	s.t.Cleanup(w.stop)
	return w
}

func (w *worker) onRevoked(partitions []int32) {
	w.draining.Add(1)
	defer w.draining.Add(-1)
	w.drain.RLock()
	defer w.drain.RUnlock()
	if err := w.Commit(context.Background(), at(42, partitions...)); err != nil {
		w.commitErr.Store(&err)
	}
	w.give(partitions)
	w.revoked.Add(int32(len(partitions)))
}

// slowDrain blocks Revoked until finish is called.
func (w *worker) slowDrain() (finish func()) {
	w.drain.Lock()
	finish = sync.OnceFunc(w.drain.Unlock)
	w.scene.t.Cleanup(finish)
	return finish
}

func (w *worker) awaitDrain() {
	w.scene.t.Helper()
	w.scene.await("a call of Revoked", func() bool { return w.draining.Load() > 0 })
}

func (w *worker) wait() {
	select {
	case <-w.done:
	case <-time.After(patience):
		w.scene.t.Fatal("Run did not return")
	}
}

// wantClean requires that nothing was lost and that every revocation committed.
func (s *scene) wantClean(workers ...*worker) {
	s.t.Helper()
	for i, w := range workers {
		if n := w.lost.Load(); n > 0 {
			s.t.Errorf("worker %d lost %d partitions", i, n)
		}
		if err := w.commitErr.Load(); err != nil {
			s.t.Errorf("worker %d: %v", i, *err)
		}
	}
}
