package telemetry_test

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
)

func TestHealthShowsAStuckCall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour)
	f.cfg.Timeout = 10 * time.Millisecond
	ctx, release := context.WithCancel(t.Context())
	consumer := must(retry.New(f.cfg, func(context.Context, *retry.Message) error { <-ctx.Done(); return nil }))
	s := f.site([]*retry.Consumer{consumer})
	s.await("/readyz", http.StatusServiceUnavailable)
	s.await("/healthz", http.StatusOK)
	stop := f.start(consumer)
	s.await("/readyz", http.StatusOK)

	f.Produce(f.cfg.Route.Topic, kafka.Message{})
	s.await("/readyz", http.StatusServiceUnavailable, `"kind": "handler"`, `"offset": 0`, `"fix": "make`)
	s.await("/healthz", http.StatusOK, `"kind": "handler"`)
	release()
	s.await("/readyz", http.StatusOK, `"problems": []`)
	stop()
	s.await("/readyz", http.StatusServiceUnavailable)
}

func TestHealthShowsAnOutageAndPasses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour)
	consumer := must(retry.New(f.cfg, func(context.Context, *retry.Message) error { return retry.Down(errors.New("no database")) }))
	f.start(consumer)
	f.Produce(f.cfg.Route.Topic, kafka.Message{})
	s := f.site([]*retry.Consumer{consumer})
	for _, path := range []string{"/readyz", "/healthz"} {
		s.await(path, http.StatusOK, `"flow": "holding"`, "no database")
	}
	s.await("/metrics", http.StatusOK, `reprise_problems{group="G",kind="dependency",topic="T"} 1`, `reprise_flow{group="G",state="holding",topic="T"} 1`)
}

func TestServeAnswersUntilItsContextEnds(t *testing.T) {
	t.Parallel()
	if !netip.MustParseAddrPort(telemetry.DefaultAddress).Addr().IsLoopback() {
		t.Error("the default address is not on loopback")
	}
	l := must(telemetry.Listen("127.0.0.1:0"))
	if _, err := telemetry.Listen(l.Addr().String()); err == nil {
		t.Error("a port that is taken is no error")
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- telemetry.Serve(ctx, l, must(telemetry.Handler(nil))) }()
	response, err := http.Get("http://" + l.Addr().String() + "/healthz")
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	cancel()
	if err := <-done; err != nil || response.StatusCode != http.StatusOK {
		t.Errorf("got %s, then %v", response.Status, err)
	}
}
