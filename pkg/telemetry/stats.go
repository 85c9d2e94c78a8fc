package telemetry

import (
	"slices"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func statsOf(consumers []*retry.Consumer) func() []retry.Stats {
	consumers = slices.Clone(consumers)
	return func() []retry.Stats {
		all := make([]retry.Stats, len(consumers))
		for i, c := range consumers {
			all[i] = c.Stats()
		}
		return all
	}
}

// flows lists the states from the best to the one that most needs attention.
func flows() []retry.Flow {
	return []retry.Flow{retry.Flowing, retry.Recovering, retry.Paused, retry.Holding}
}

// byRoute adds up the snapshots that share a topic and group, since two series with the same labels fail a scrape.
func byRoute(all []retry.Stats) []retry.Stats {
	var routes []retry.Stats
	places := map[[2]string]int{}
	for _, s := range all {
		name := [2]string{s.Topic, s.Group}
		if i, ok := places[name]; ok {
			addStats(&routes[i], s)
		} else {
			places[name], routes = len(routes), append(routes, s)
		}
	}
	return routes
}

func addStats(sum *retry.Stats, s retry.Stats) {
	sum.Ready = sum.Ready && s.Ready
	if slices.Index(flows(), s.Flow) > slices.Index(flows(), sum.Flow) {
		sum.Flow = s.Flow
	}
	sum.Problems = append(sum.Problems, s.Problems...)
	for _, stage := range s.Stages {
		if i := slices.IndexFunc(sum.Stages, func(have retry.StageStats) bool { return have.Topic == stage.Topic }); i >= 0 {
			addStage(&sum.Stages[i], stage)
		} else {
			sum.Stages = append(sum.Stages, stage)
		}
	}
	addCounts(sum.DeadLetters, s.DeadLetters)
	sum.ForwardErrors += s.ForwardErrors
	sum.CommitErrors += s.CommitErrors
	sum.Running += s.Running
	sum.MemoryBytes += s.MemoryBytes
	sum.BlockedKeys += s.BlockedKeys
	sum.HeldRecords += s.HeldRecords
	if sum.BlockedSince.IsZero() || !s.BlockedSince.IsZero() && s.BlockedSince.Before(sum.BlockedSince) {
		sum.BlockedSince = s.BlockedSince
	}
}

func addStage(sum *retry.StageStats, s retry.StageStats) {
	sum.Partitions += s.Partitions
	sum.Expired += s.Expired
	addCounts(sum.Outcomes, s.Outcomes)
	addHistogram(&sum.Duration, s.Duration)
	addHistogram(&sum.Lateness, s.Lateness)
}

func addCounts[K comparable](sum, counts map[K]uint64) {
	for key, n := range counts {
		sum[key] += n
	}
}

func addHistogram(sum *retry.Histogram, h retry.Histogram) {
	sum.Seconds += h.Seconds
	for i, n := range h.Counts {
		sum.Counts[i] += n
	}
}
