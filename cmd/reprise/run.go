package main

import (
	"fmt"
	"slices"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/pkg/config"
	"github.com/reprise-kafka/reprise/pkg/httphandler"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [TOPIC...]",
		Short: "Deliver records over HTTP, with retries and dead letters",
		Long: `Create missing retry and dead-letter topics, then POST each record to its route's endpoint.

  2xx                              done
  404, 408, 409, 429, 5xx, timeout retried after the next delay, then dead-lettered
  other 4xx                        dead-lettered at once
  no connection, 3xx, 401, 403,    the endpoint is down: the route holds and
  405, 407, 415, 502, 503          spends no attempts

SIGTERM or Ctrl-C lets running requests finish, commits, and exits 0.
Set OTEL_EXPORTER_OTLP_ENDPOINT to send traces.`,
		Example: `  reprise run
  reprise run order-placed --stages retries
  reprise run --telemetry-listen :9464 --log-format json`,
		RunE: runRoutes,
	}
	addRouteFlags(cmd)
	addOverrideFlag(cmd, "stages", "the `topics` to consume: all, main or retries")
	addOverrideFlag(cmd, "concurrency", "the `number` of requests at once, for each route")
	addOverrideFlag(cmd, "telemetry-listen", "the `address` of /metrics, /healthz and /readyz, or off (default "+telemetry.DefaultAddress+")")
	addOverrideFlag(cmd, "log-level", "the lowest `level` to log: debug, info, warn or error")
	addOverrideFlag(cmd, "log-format", "the log's `format`: text or json")
	completeWith(cmd, "stages", "all", "main", "retries")
	completeWith(cmd, "log-level", "debug", "info", "warn", "error")
	completeWith(cmd, "log-format", "text", "json")
	return cmd
}

func runRoutes(cmd *cobra.Command, topics []string) error {
	ctx := cmd.Context()
	cfg, err := loadConfig(cmd)
	if err != nil {
		return err
	}
	log := newLogger(cmd, cfg.Log)
	routes, err := chooseRoutes(cmd, cfg, topics)
	if err != nil {
		return err
	}
	if routes, err = withEndpoints(routes, log); err != nil {
		return err
	}
	tracing, flush, err := startTracing(ctx, log)
	if err != nil {
		return err
	}
	defer flush()

	consumers := make([]*retry.Consumer, len(routes))
	for i, route := range routes {
		handler, err := httphandler.New(*route.HTTP)
		if err != nil {
			return err
		}
		route.Logger = &log
		if consumers[i], err = retry.New(route.Config, retry.Chain(handler, tracing...)); err != nil {
			return err
		}
		log.Info().Msgf("delivering %s (group %s) to %s", route.Route.Topic, route.Route.Group, route.HTTP)
	}
	stopTelemetry, err := serveTelemetry(ctx, cfg.Telemetry.Listen, consumers, log)
	if err != nil {
		return err
	}
	defer stopTelemetry()

	log.Info().Msgf("connecting to Kafka at %s", summarizeCluster(cfg.Cluster))
	done := make(chan error, 1)
	go func() { done <- retry.RunAll(ctx, consumers...) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		log.Info().Msg("finishing the running requests; a second signal stops at once")
		return <-done
	}
}

// withEndpoints leaves out the routes that Go programs handle. It is an error if that leaves none.
func withEndpoints(routes []config.Route, log zerolog.Logger) ([]config.Route, error) {
	if !slices.ContainsFunc(routes, func(r config.Route) bool { return r.HTTP != nil }) {
		return nil, fmt.Errorf(`route %s has nowhere to deliver to; add http: {url: "http://localhost:8080/orders"} to it`, routes[0].Route.Topic)
	}
	return slices.DeleteFunc(routes, func(r config.Route) bool {
		if r.HTTP == nil {
			log.Warn().Msgf("not running %s (group %s), which has no http", r.Route.Topic, r.Route.Group)
		}
		return r.HTTP == nil
	}), nil
}
