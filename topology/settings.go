package topology

import (
	"maps"
	"math"
	"strconv"
	"strings"
	"time"
)

// Kafka's names for the topic settings that a plan reads.
const (
	cleanupPolicy   = "cleanup.policy"
	retentionMillis = "retention.ms"
	retentionBytes  = "retention.bytes"
	maxMessageBytes = "max.message.bytes"
	segmentBytes    = "segment.bytes"
	minInSync       = "min.insync.replicas"
	compressionType = "compression.type"
	uncleanElection = "unclean.leader.election.enable"

	policyDelete  = "delete"
	policyCompact = "compact"
)

const (
	// headroom is the space for retry headers above the main topic's size limit.
	headroom = 64 << 10
	// assumedLimit stands in for a main topic's size limit that we may not read. Too high does no harm.
	assumedLimit = 16 << 20
	// retentionMargin is how long consumers may be away before a tier loses a due record.
	retentionMargin = 7 * day
	// smallSegment lets a compacted topic shrink early, since the segment being written is never compacted.
	smallSegment = 16 << 20
	// unlimited is how number reads Kafka's -1.
	unlimited = math.MaxInt64
	// brokerDefault asks the broker for its default partition or replica count.
	brokerDefault = -1
)

func describedSettings() []string {
	return []string{cleanupPolicy, retentionMillis, retentionBytes, maxMessageBytes, segmentBytes, minInSync, compressionType, uncleanElection}
}

// number returns a numeric setting, if it is known.
func (t Topic) number(setting string) (int64, bool) { return parseNumber(t.Settings[setting].Value) }

func parseNumber(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	if n < 0 {
		n = unlimited
	}
	return n, err == nil
}

func formatNumber(n int64) string {
	if n == unlimited {
		return "-1"
	}
	return strconv.FormatInt(n, 10)
}

// below reports whether a setting is known to be less than n.
func (t Topic) below(setting string, n int64) bool {
	value, known := t.number(setting)
	return known && value < n
}

func (t Topic) compacted() bool {
	return strings.Contains(t.Settings[cleanupPolicy].Value, policyCompact)
}

// expires reports whether the topic deletes records by age or size.
func (t Topic) expires() bool {
	return strings.Contains(t.Settings[cleanupPolicy].Value, policyDelete) &&
		(t.below(retentionMillis, unlimited) || t.below(retentionBytes, unlimited))
}

// forwardLimit is the size limit that a topic needs to take any record of this main topic.
func (t Topic) forwardLimit() int64 {
	limit, known := t.number(maxMessageBytes)
	if !known {
		limit = assumedLimit
	}
	return min(limit, math.MaxInt32-headroom) + headroom
}

// longestWait is the tier's delay with all its jitter.
func (r Route) longestWait(tier Stage) time.Duration {
	return tier.Delay + time.Duration(float64(tier.Delay)*r.Jitter)
}

// tierRetention rounds the wait up to whole days, so that a tier still suits a changed delay, or another group's.
func tierRetention(wait time.Duration) int64 {
	return (wait.Truncate(day) + day + retentionMargin).Milliseconds()
}

// settings returns what a new topic needs for its job, whatever the broker's defaults.
func (r Route) settings(stage Stage) map[string]string {
	if stage.Kind == Hold {
		return map[string]string{
			cleanupPolicy:               policyCompact,
			segmentBytes:                formatNumber(smallSegment),
			"segment.ms":                formatNumber((10 * time.Minute).Milliseconds()),
			"min.cleanable.dirty.ratio": "0.1",
			"delete.retention.ms":       formatNumber(time.Hour.Milliseconds()), // far longer than a scan takes
		}
	}
	retention := int64(unlimited)
	if stage.Kind == Retry {
		retention = tierRetention(r.longestWait(stage))
	}
	return map[string]string{
		cleanupPolicy:   policyDelete,
		retentionMillis: formatNumber(retention),
		retentionBytes:  formatNumber(unlimited),
	}
}

// like returns the creation with the shape and the durability of the main topic, which must exist.
func (c Change) like(main Topic) Change {
	c.Partitions, c.Replicas = main.Partitions, main.Replicas
	c.Settings = maps.Clone(c.Settings)
	c.Settings[maxMessageBytes] = formatNumber(main.forwardLimit())
	if segment, ok := parseNumber(c.Settings[segmentBytes]); ok { // Kafka refuses a batch larger than a segment
		c.Settings[segmentBytes] = formatNumber(max(segment, main.forwardLimit()))
	}
	if n, known := main.number(minInSync); known {
		c.Settings[minInSync] = formatNumber(n)
	}
	for _, name := range []string{compressionType, uncleanElection} {
		if setting := main.Settings[name]; setting.Chosen {
			c.Settings[name] = setting.Value
		}
	}
	return c
}
