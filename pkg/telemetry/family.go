package telemetry

import (
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// family is one metric name. Its first two labels are always the route's topic and group.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// families makes a collector's families, and remembers them for Describe.
type families []*prometheus.Desc

func (fs *families) add(kind prometheus.ValueType, name, help string, labels ...string) family {
	desc := prometheus.NewDesc("reprise_"+name, help, slices.Concat([]string{"topic", "group"}, labels), nil)
	*fs = append(*fs, desc)
	return family{desc, kind}
}

// Describe implements [prometheus.Collector].
func (fs *families) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range *fs {
		out <- desc
	}
}

// samples sends one route's part of a scrape.
type samples struct {
	out          chan<- prometheus.Metric
	topic, group string
}

func (s samples) labels(rest []string) []string {
	return append([]string{s.topic, strings.ToValidUTF8(s.group, "?")}, rest...)
}

func (s samples) value(f family, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(f.desc, f.kind, value, s.labels(labels)...)
}

func (s samples) flag(f family, set bool, labels ...string) {
	var value float64
	if set {
		value = 1
	}
	s.value(f, value, labels...)
}

// timestamp sends nothing for the zero time, which would otherwise look decades old.
func (s samples) timestamp(f family, t time.Time, labels ...string) {
	if !t.IsZero() {
		s.value(f, float64(t.UnixMilli())/1000, labels...)
	}
}
