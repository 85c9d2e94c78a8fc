package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/reprise-kafka/reprise/pkg/httphandler"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/scripts/bench/probe"
)

// runOverHTTP delivers to an endpoint on loopback in this process. Both ends count towards its cost.
func runOverHTTP(ctx context.Context, cfg retry.Config, p *probe.Probe) error {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value, err := io.ReadAll(r.Body)
		if err != nil || len(value) < probe.JobBytes {
			w.WriteHeader(http.StatusBadRequest)
		} else if p.Handle(r.Context(), probe.JobOf(value)) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer endpoint.Close()
	deliver, err := httphandler.New(httphandler.Config{URL: endpoint.URL, ContentType: "application/octet-stream"})
	if err != nil {
		return err
	}
	return retry.Run(ctx, cfg, deliver)
}
