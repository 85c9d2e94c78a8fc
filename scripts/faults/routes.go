package main

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

const partitions = 3 // of each main topic, before any are added

// route is a main topic with its load and its consumer's settings.
type route struct {
	audit.Route
	share       float64 // of all records
	keys        int
	compression kgo.CompressionCodec
	batches     bool // has a BatchHandler
	bug         *bug
}

func newRoute(topic string, order audit.Order, share float64, compression kgo.CompressionCodec) route {
	return route{
		Route: audit.Route{Topic: topic, Order: order, Delays: []time.Duration{300 * time.Millisecond, 2 * time.Second}, Attempts: 4},
		share: share, keys: 1000, compression: compression,
	}
}

// The topics of the routes that faults single out.
const (
	keyedTopic  = "keyed"
	strictTopic = "strict"
	lossyTopic  = "lossy" // the only one whose records are destroyed
)

func soundRoutes() []route {
	compacted := newRoute("compacted", audit.ByPartition, 0.05, kgo.GzipCompression())
	compacted.Compacted, compacted.keys = true, 100
	transactional := newRoute("transactional", audit.ByKey, 0.15, kgo.SnappyCompression())
	transactional.Transactional, transactional.batches = true, true
	return []route{
		newRoute(keyedTopic, audit.ByKey, 0.45, kgo.NoCompression()),
		newRoute(strictTopic, audit.Strict, 0.25, kgo.Lz4Compression()),
		newRoute(lossyTopic, audit.ByKey, 0.1, kgo.ZstdCompression()),
		compacted, transactional,
	}
}

func routesOf(planted bool) []route {
	if planted {
		return plantedRoutes()
	}
	return soundRoutes()
}
