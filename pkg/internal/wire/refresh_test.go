package wire_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

func TestConcurrentRefreshesShareARequestThatStartsAfterThem(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	must(c.Metadata(t.Context()))(t)
	arrived, release := f.hold(kmsg.Metadata, 1)
	requests := f.count(kmsg.Metadata)
	var callers sync.WaitGroup
	ask := func(topic string, partitions int) {
		callers.Go(func() {
			if got, err := c.Metadata(t.Context(), topic); err != nil || len(got) != 1 || len(got[topic].Leaders) != partitions {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
	ask(orders, 4)
	<-arrived
	for range 20 {
		ask(orders, 4)
		ask("absent", 0)
	}
	eventually(t, "all callers waiting", func() bool { next, _ := c.Waiters(); return next == 40 })
	release()
	callers.Wait()
	if n := requests.Load(); n != 2 {
		t.Fatalf("41 calls made %d requests, want 2", n)
	}
}

func TestRecentJoinsARequestInFlight(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	must(c.Metadata(t.Context()))(t)
	arrived, release := f.hold(kmsg.Metadata, 1)
	requests := f.count(kmsg.Metadata)
	var callers sync.WaitGroup
	for i := range 20 {
		callers.Go(func() {
			if got, err := c.Recent(t.Context(), orders, time.Hour); err != nil || len(got.Leaders) != 4 {
				t.Errorf("got %v, %v", got, err)
			}
		})
		if i == 0 {
			<-arrived
		}
	}
	eventually(t, "all callers waiting", func() bool { _, watching := c.Waiters(); return watching == 20 })
	release()
	callers.Wait()
	if n := requests.Load(); n != 1 {
		t.Fatalf("20 calls made %d requests", n)
	}
}

func TestAbandonedRefreshDoesNotHoldUpTheNext(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client().With(wire.Limits{Request: time.Hour})
	must(c.Metadata(t.Context()))(t)
	arrived, _ := f.hold(kmsg.Metadata, 1)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-arrived; cancel() }()
	if _, err := c.Recent(ctx, orders, 0); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	must(c.Recent(t.Context(), orders, 0))(t)
}
