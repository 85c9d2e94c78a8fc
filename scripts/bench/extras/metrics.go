package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
)

// scrapeEvery is far more often than Prometheus would, so that a short run sees many scrapes.
const scrapeEvery = 250 * time.Millisecond

// runScraped consumes while it serves its metrics and scrapes them. Both ends count towards its cost.
func runScraped(ctx context.Context, cfg retry.Config, h retry.Handler) error {
	consumer, err := retry.New(cfg, h)
	if err != nil {
		return err
	}
	pages, err := telemetry.Handler([]*retry.Consumer{consumer})
	if err != nil {
		return err
	}
	listener, err := telemetry.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	all, ctx := errgroup.WithContext(ctx)
	all.Go(func() error { return consumer.Run(ctx) })
	all.Go(func() error { return telemetry.Serve(ctx, listener, pages) })
	all.Go(func() error {
		for ctx.Err() == nil {
			if err := scrape("http://" + listener.Addr().String() + "/metrics"); err != nil && ctx.Err() == nil {
				return err
			}
			select {
			case <-ctx.Done():
			case <-time.After(scrapeEvery):
			}
		}
		return nil
	})
	return all.Wait()
}

func scrape(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("scraping %s: %s", url, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
