// Package telemetry exports Prometheus metrics, health checks and OpenTelemetry spans for retry consumers.
//
// [Handler] serves /metrics, /healthz and /readyz, and [Listen] and [Serve] put it on a port. A program with a
// registry of its own registers [NewCollector] there. Metrics are read from the consumers at each scrape, so they add
// no work to a record. [Trace] and [TraceBatch] wrap a handler in spans.
//
// docs/monitoring.md lists every metric and span attribute.
package telemetry
