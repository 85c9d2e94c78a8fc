package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// NewCollector returns the metrics of this process's consumers. Pass all of them to one call: a registry takes only
// one such collector. Consumers that share a route, such as its main and retry halves, are added up.
func NewCollector(consumers ...*retry.Consumer) prometheus.Collector {
	return newCollector(statsOf(consumers))
}

type collector struct {
	families
	stats func() []retry.Stats

	attempts, expired, duration, lateness, partitions family
	deadLetters, forwardErrors, commitErrors          family
	ready, flow, problems, running, memory            family
	blockedKeys, heldRecords, oldestBlockedKey        family
}

func newCollector(stats func() []retry.Stats) *collector {
	const counter, gauge, histogram = prometheus.CounterValue, prometheus.GaugeValue, prometheus.UntypedValue
	c := &collector{stats: stats}
	c.attempts = c.add(counter, "attempts_total", "Deliveries to the handler, by what became of them.", "stage", "outcome")
	c.expired = c.add(counter, "expired_records_total", "Offsets that retention deleted before they were read.", "stage")
	c.duration = c.add(histogram, "handler_duration_seconds", "Time in the handler, for each record.", "stage")
	c.lateness = c.add(histogram, "retry_lateness_seconds", "How long after its due time a retry was called.", "stage")
	c.partitions = c.add(gauge, "owned_partitions", "Partitions that this process owns.", "stage")
	c.deadLetters = c.add(counter, "dead_letters_total", "Records stored in a dead-letter topic.", "reason")
	c.forwardErrors = c.add(counter, "forward_errors_total", "Failed tries to store records in their next topic.")
	c.commitErrors = c.add(counter, "commit_errors_total", "Failed tries to commit.")
	c.ready = c.add(gauge, "ready", "1 from when every stage has joined its group until shutdown begins.")
	c.flow = c.add(gauge, "flow", "1 for the state that the route is in, 0 for the others.", "state")
	c.problems = c.add(gauge, "problems", "Things that keep records from moving now. /healthz gives cause and fix.", "kind")
	c.running = c.add(gauge, "running_calls", "Handler calls in progress.")
	c.memory = c.add(gauge, "memory_bytes", "Bytes that count towards the route's memory limit.")
	c.blockedKeys = c.add(gauge, "blocked_keys", "Keys that wait behind a failed record under strict order.")
	c.heldRecords = c.add(gauge, "held_records", "Records of the blocked keys.")
	c.oldestBlockedKey = c.add(gauge, "oldest_blocked_key_timestamp_seconds", "When the oldest blocked key was blocked. Absent if none is.")
	return c
}

// Collect implements [prometheus.Collector].
func (c *collector) Collect(out chan<- prometheus.Metric) {
	for _, stats := range byRoute(c.stats()) {
		s := samples{out, stats.Topic, stats.Group}
		for _, stage := range stats.Stages {
			c.collectStage(s, stage)
		}
		for reason, n := range stats.DeadLetters {
			s.value(c.deadLetters, float64(n), string(reason))
		}
		s.value(c.forwardErrors, float64(stats.ForwardErrors))
		s.value(c.commitErrors, float64(stats.CommitErrors))
		s.flag(c.ready, stats.Ready)
		for _, flow := range flows() {
			s.flag(c.flow, flow == stats.Flow, string(flow))
		}
		for kind, n := range countByKind(stats.Problems) {
			s.value(c.problems, float64(n), string(kind))
		}
		s.value(c.running, float64(stats.Running))
		s.value(c.memory, float64(stats.MemoryBytes))
		s.value(c.blockedKeys, float64(stats.BlockedKeys))
		s.value(c.heldRecords, float64(stats.HeldRecords))
		s.timestamp(c.oldestBlockedKey, stats.BlockedSince)
	}
}

func (c *collector) collectStage(s samples, stage retry.StageStats) {
	for outcome, n := range stage.Outcomes {
		s.value(c.attempts, float64(n), stage.Topic, string(outcome))
	}
	s.value(c.expired, float64(stage.Expired), stage.Topic)
	s.value(c.partitions, float64(stage.Partitions), stage.Topic)
	s.histogram(c.duration, stage.Duration, stage.Topic)
	if stage.Topic != s.topic { // nothing is due on the main topic
		s.histogram(c.lateness, stage.Lateness, stage.Topic)
	}
}

func (s samples) histogram(f family, h retry.Histogram, labels ...string) {
	buckets := make(map[float64]uint64, len(h.Bounds))
	var total uint64
	for i, n := range h.Counts {
		if total += n; i < len(h.Bounds) {
			buckets[h.Bounds[i].Seconds()] = total
		}
	}
	s.out <- prometheus.MustNewConstHistogram(f.desc, total, h.Seconds, buckets, s.labels(labels)...)
}

// countByKind has a zero for each kind that is absent, so that its series exists before it is needed.
func countByKind(problems []retry.Problem) map[retry.ProblemKind]int {
	counts := map[retry.ProblemKind]int{
		retry.ProblemForward: 0, retry.ProblemFetch: 0, retry.ProblemGroup: 0,
		retry.ProblemHandler: 0, retry.ProblemDeadLetter: 0, retry.ProblemDependency: 0, retry.ProblemOrder: 0,
	}
	for _, p := range problems {
		counts[p.Kind]++
	}
	return counts
}
