package group

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/timing"
)

// heartbeats keeps the session alive until ctx ends. It goes on through joins,
// since only a heartbeat can tell a slow rebalance from a dead connection.
func (m *Member) heartbeats(ctx context.Context) {
	slot, failures := rand.N(slots), 0
	for {
		wait := untilSlot(m.interval, slot)
		if failures > 0 {
			wait = min(wait, backoff(failures))
		}
		if !timing.Sleep(ctx, wait) {
			return
		}
		as := m.state.current()
		if as.generation == noGeneration {
			failures = 0
			continue
		}
		sent := time.Now()
		err := m.coordinator.heartbeat(ctx, min(m.cfg.SessionTimeout/3, requestTimeout), as, m.cfg.InstanceID)
		if err == nil || errors.Is(err, kafka.RebalanceInProgress) {
			m.state.renew(as, sent)
		}
		m.state.observe(as, err)
		if err == nil || aboutMembership(err) || ctx.Err() != nil {
			failures = 0
			continue
		}
		failures++
		if failures > 1 { // one failure is routine: a broker closed the connection, or the coordinator moved
			m.warn(err, "heartbeats are failing")
		}
	}
}

// aboutMembership reports whether err is an ordinary step of the group protocol,
// which state.observe acts on, rather than a failure.
func aboutMembership(err error) bool {
	return errors.Is(err, kafka.RebalanceInProgress) || errors.Is(err, kafka.IllegalGeneration) ||
		errors.Is(err, kafka.UnknownMemberId) || errors.Is(err, kafka.FencedInstanceID)
}
