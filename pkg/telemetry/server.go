package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// DefaultAddress is where [Listen] listens unless told otherwise.
const DefaultAddress = "127.0.0.1:9464"

// Handler serves three paths, with no authentication.
//
//	/metrics  the consumers' metrics, the Go runtime's, the process's, and those of the extra collectors
//	/healthz  503 only for what a restart mends: a call that has ignored its context for five minutes
//	/readyz   503 while starting or stopping, and while a partition is held or a call is stuck
//
// Both checks give each route's flow and problems as JSON. Neither fails for a route that is paused or waits for its
// dependency. The error is for an extra collector that clashes with another.
func Handler(consumers []*retry.Consumer, extra ...prometheus.Collector) (http.Handler, error) {
	return newHandler(statsOf(consumers), extra)
}

func newHandler(stats func() []retry.Stats, extra []prometheus.Collector) (http.Handler, error) {
	registry := prometheus.NewRegistry()
	own := []prometheus.Collector{newCollector(stats), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})}
	for _, c := range append(own, extra...) {
		if err := registry.Register(c); err != nil {
			return nil, fmt.Errorf("registering metrics: %w", err)
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", probe(stats, func(h health) bool { return h.Live }))
	mux.Handle("GET /readyz", probe(stats, func(h health) bool { return h.Ready }))
	return mux, nil
}

// Listen opens a host:port for [Serve]. "" means [DefaultAddress]; ":9464" means every interface.
func Listen(address string) (net.Listener, error) {
	l, err := net.Listen("tcp", cmp.Or(address, DefaultAddress))
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics and health: %w", err)
	}
	return l, nil
}

// Serve answers requests until ctx ends, then closes l and returns nil. Give it a context that outlives the
// consumers' drain, or /healthz stops answering while they finish.
func Serve(ctx context.Context, l net.Listener, h http.Handler) error {
	server := &http.Server{Handler: h, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving metrics and health: %w", err)
	}
	return nil
}
