package wire_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// fillPool leaves n connections in the client's pool.
func fillPool(t *testing.T, f *fake, c *wire.Client, n int) {
	t.Helper()
	arrived, release := f.hold(kmsg.Fetch, n)
	var polls sync.WaitGroup
	for range n {
		polls.Go(func() {
			if _, err := poll(t.Context(), c, 0); err != nil {
				t.Error(err)
			}
		})
		<-arrived
	}
	release()
	polls.Wait()
}

func TestSequentialRequestsShareOneConnection(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	handshakes := f.count(kmsg.ApiVersions)
	write(t, c, orders, 0, "a")
	before := handshakes.Load()
	for range 50 {
		must(poll(t.Context(), c, 0))(t)
	}
	if more := handshakes.Load() - before; more > 0 {
		t.Fatalf("%d more connections were opened", more)
	}
	eventually(t, "one connection", func() bool { return len(f.open()) == 1 })
}

func TestRestartedBrokerCostsNoError(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	fillPool(t, f, c, 5)
	for _, s := range f.open() {
		check(t, s.Close())
	}
	for range 5 {
		must(poll(t.Context(), c, 0))(t)
	}
}

func TestHalfOpenConnectionsCostOneTimeoutBetweenThem(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client().With(wire.Limits{Request: 2 * time.Second})
	fillPool(t, f, c, 3)
	for _, s := range f.open() {
		s.mute.Store(true)
	}
	if _, err := poll(t.Context(), c, 0); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v, want a timeout", err)
	}
	must(poll(t.Context(), c, 0))(t)
	eventually(t, "the dead connections closed", func() bool { return len(f.open()) == 1 })
}

func TestLongPollOutlastsTheRequestLimit(t *testing.T) {
	t.Parallel()
	c := newFake(t, 1).client().With(wire.Limits{Request: 2 * time.Second})
	must(poll(t.Context(), c, 2500*time.Millisecond))(t)
}

func TestCancelAndCloseEndALongPollAndItsConnection(t *testing.T) {
	t.Parallel()
	for _, want := range []error{context.Canceled, wire.ErrClosed} {
		f := newFake(t, 1)
		c := f.client()
		fetches := f.count(kmsg.Fetch)
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error)
		go func() {
			_, err := poll(ctx, c, time.Hour)
			result <- err
		}()
		eventually(t, "the fetch", func() bool { return fetches.Load() > 0 })
		if errors.Is(want, wire.ErrClosed) {
			c.Close()
		} else {
			cancel()
		}
		if err := <-result; !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		eventually(t, "no connection", func() bool { return len(f.open()) == 0 })
		if _, err := c.Metadata(ctx); !errors.Is(err, want) {
			t.Fatalf("a later call got %v, want %v", err, want)
		}
		cancel()
	}
}

func TestCancellingNeverHarmsAnotherRequest(t *testing.T) {
	t.Parallel()
	c := newFake(t, 1).client()
	write(t, c, orders, 0, "a")
	var callers sync.WaitGroup
	for seed := range uint64(4) {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			for range 100 {
				ctx, cancel := context.WithCancel(t.Context())
				time.AfterFunc(time.Duration(random.IntN(400))*time.Microsecond, cancel)
				if _, err := poll(ctx, c, 0); err != nil && !errors.Is(err, context.Canceled) {
					t.Error(err)
				}
				if f, err := poll(t.Context(), c, 0); err != nil || f.End != 1 {
					t.Errorf("after a cancelled request: end %d, error %v", f.End, err)
				}
			}
		})
	}
	callers.Wait()
}

func TestFinishedRequestIgnoresItsContext(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	write(t, c, orders, 0, "a")
	handshakes := f.count(kmsg.ApiVersions)
	for range 50 {
		ctx, cancel := context.WithCancel(t.Context())
		must(poll(ctx, c, 0))(t)
		cancel()
	}
	if n := handshakes.Load(); n > 0 {
		t.Fatalf("%d connections were lost", n)
	}
}

func TestUnusedConnectionIsClosed(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client().With(wire.Limits{Idle: 20 * time.Millisecond})
	must(poll(t.Context(), c, 0))(t)
	eventually(t, "no connection", func() bool { return len(f.open()) == 0 })
	must(poll(t.Context(), c, 0))(t)
}

func throttleNextFetch(f *fake, pause time.Duration) {
	f.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		res, _ := req.ResponseKind().(*kmsg.FetchResponse)
		res.ThrottleMillis = int32(pause.Milliseconds())
		return res, nil, true
	})
}

func TestThrottledFetchWaitsAndAsksAgain(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	write(t, c, orders, 0, "a")
	const pause = 200 * time.Millisecond
	throttleNextFetch(f, pause)
	start := time.Now()
	if got := must(poll(t.Context(), c, 0))(t); len(got.Data) == 0 || time.Since(start) < pause {
		t.Fatalf("got %d bytes after %v, want the record after %v", len(got.Data), time.Since(start), pause)
	}
}

func TestThrottleHoldsUpOnlyItsOwnKindOfRequest(t *testing.T) {
	t.Parallel()
	f := newFake(t, 1)
	c := f.client()
	fetches := f.count(kmsg.Fetch)
	throttleNextFetch(f, time.Hour)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := poll(ctx, c, 0)
		result <- err
	}()
	eventually(t, "the fetch", func() bool { return fetches.Load() > 0 })
	for range 10 {
		write(t, c, orders, 0, "a")
	}
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) || fetches.Load() != 1 {
		t.Fatalf("got %v after %d fetches, want to be still waiting after one", err, fetches.Load())
	}
}
