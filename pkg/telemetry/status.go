package telemetry

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/status"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	// statusTimeout leaves time to report the failure within Prometheus's default scrape timeout.
	statusTimeout = 8 * time.Second
	routesAtOnce  = 16
)

// NewStatusCollector returns gauges of whole routes, read from the brokers at each scrape. Serve it from a process
// other than the workers, so that it outlives them.
//
// A route that cannot be read within eight seconds has reprise_status_up at 0 and none of the other gauges, and
// onError, unless it is nil, hears why. It may be called concurrently.
func NewStatusCollector(readers []*status.Reader, onError func(error)) prometheus.Collector {
	const gauge = prometheus.GaugeValue
	c := &statusCollector{readers: slices.Clone(readers), onError: onError}
	add := func(name, help string, labels ...string) family { return c.add(gauge, "status_"+name, help, labels...) }
	c.up = add("up", "1 if the route could be read from the brokers. At 0, its other status gauges are absent.")
	c.partial = add("partial", "1 if time ran out, so that there may be more dead letters or older records.")
	c.backlog = add("backlog_records", "Unfinished records of the main topic, a tier or the hold topic.", "stage")
	c.members = add("members", "Group members that read the topic. Absent if unknown.", "stage")
	c.oldest = add("oldest_record_timestamp_seconds", "Timestamp of the oldest unfinished record. Absent if there is none.", "stage")
	c.nextDue = add("next_due_timestamp_seconds", "When a tier's next retry is due, or was. Absent if none waits.", "stage")
	c.expires = add("expiry_timestamp_seconds", "The soonest that retention may delete an unfinished record or open dead letter.", "stage")
	c.problems = add("problems", "Problems that reprise status lists.", "kind")
	c.open = add("open_dead_letters", "Dead letters that are neither replayed nor dismissed.", "stage")
	c.oldestOpen = add("oldest_dead_letter_timestamp_seconds", "When the oldest open dead letter was written. Absent if there is none.")
	c.blockedKeys = add("blocked_keys", "Keys that wait behind a failed record under strict order, as last committed.")
	c.oldestBlockedKey = add("oldest_blocked_key_timestamp_seconds", "When the oldest blocked key was blocked. Absent if none is.")
	return c
}

type statusCollector struct {
	families
	readers []*status.Reader
	onError func(error)

	up, partial, problems                           family
	backlog, members, oldest, nextDue, expires      family
	open, oldestOpen, blockedKeys, oldestBlockedKey family
}

// Collect implements [prometheus.Collector].
func (c *statusCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), statusTimeout)
	defer cancel()
	var routes errgroup.Group
	routes.SetLimit(routesAtOnce)
	for _, reader := range c.readers {
		routes.Go(func() error {
			s := samples{out, reader.Route().Topic, reader.Route().Group}
			report, err := reader.Read(ctx)
			if s.flag(c.up, err == nil); err == nil {
				c.collect(s, report)
			}
			return err
		})
	}
	if err := routes.Wait(); err != nil && c.onError != nil {
		c.onError(err)
	}
}

func (c *statusCollector) collect(s samples, report status.Report) {
	for _, stage := range report.Stages {
		if stage.Partitions == 0 {
			continue
		}
		s.timestamp(c.expires, stage.Expires, stage.Topic)
		if stage.Kind == topology.DeadLetter {
			s.value(c.open, float64(stage.Backlog), stage.Topic)
			continue
		}
		s.value(c.backlog, float64(stage.Backlog), stage.Topic)
		s.timestamp(c.oldest, stage.Oldest, stage.Topic)
		s.timestamp(c.nextDue, stage.NextDue, stage.Topic)
		if !stage.MembersUnknown {
			s.value(c.members, float64(stage.Members), stage.Topic)
		}
	}
	counts := map[status.ProblemKind]int{
		status.ProblemStuck: 0, status.ProblemUnread: 0, status.ProblemOverdue: 0,
		status.ProblemBehind: 0, status.ProblemExpired: 0, status.ProblemMissing: 0,
	}
	for _, p := range report.Problems {
		counts[p.Kind]++
	}
	for kind, n := range counts {
		s.value(c.problems, float64(n), string(kind))
	}
	s.flag(c.partial, slices.ContainsFunc(report.Stages, func(stage status.Stage) bool { return stage.Partial }))
	s.timestamp(c.oldestOpen, report.DeadLetters.Oldest)
	s.value(c.blockedKeys, float64(report.BlockedKeys))
	s.timestamp(c.oldestBlockedKey, report.BlockedSince)
}
