package telemetry_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
	"github.com/reprise-kafka/reprise/topology"
)

type fixture struct {
	*testing.T
	*retrytest.Broker
	cfg retry.Config
}

func newFixture(t *testing.T, delays ...time.Duration) *fixture {
	f := &fixture{T: t, Broker: retrytest.NewBroker(t)}
	f.cfg = retry.Config{
		Cluster: f.Cluster(), Logger: new(zerolog.Nop()),
		Route: topology.Route{Topic: f.Topic("orders", 1), Group: f.Unique("billing"), Delays: delays},
	}
	return f
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// start runs the consumers until the test ends, or until the function that it returns is called.
func (f *fixture) start(consumers ...*retry.Consumer) (stop func()) {
	ctx, cancel := context.WithCancel(f.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := retry.RunAll(ctx, consumers...); err != nil {
			f.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	f.Cleanup(stop)
	return stop
}

// site is the telemetry of a fixture's consumers.
type site struct {
	*fixture
	http.Handler
}

func (f *fixture) site(consumers []*retry.Consumer, extra ...prometheus.Collector) site {
	return site{f, must(telemetry.Handler(consumers, extra...))}
}

// get returns a page, with the test's own topic and group shortened to T and G.
func (s site) get(path string) (int, string) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w.Code, strings.NewReplacer(s.cfg.Route.Topic, "T", s.cfg.Route.Group, "G").Replace(w.Body.String())
}

// await returns the page once it has this status and all of texts.
func (s site) await(path string, status int, texts ...string) string {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		code, body := s.get(path)
		var lacks []string
		for _, text := range texts {
			if !strings.Contains(body, text) {
				lacks = append(lacks, text)
			}
		}
		if code == status && lacks == nil {
			return body
		}
		if time.Now().After(deadline) {
			s.Fatalf("%s has status %d, want %d, and lacks %q:\n%s", path, code, status, lacks, body)
		}
	}
}
