package telemetry_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func alwaysFails(context.Context, *retry.Message) error { return errors.New("busy") }

func TestTheHalvesOfARouteAreAddedUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 10*time.Millisecond)
	var halves []*retry.Consumer
	for _, f.cfg.Stages = range []retry.Stages{retry.MainOnly, retry.RetriesOnly} {
		halves = append(halves, must(retry.New(f.cfg, alwaysFails)))
	}
	s := f.site(halves)
	s.await("/metrics", http.StatusOK, `reprise_ready{group="G",topic="T"} 0`, `reprise_dead_letters_total{group="G",reason="exhausted",topic="T"} 0`)

	f.start(halves...)
	f.Produce(f.cfg.Route.Topic, kafka.Message{}, kafka.Message{})
	page := s.await("/metrics", http.StatusOK,
		`reprise_ready{group="G",topic="T"} 1`,
		`reprise_attempts_total{group="G",outcome="retried",stage="T",topic="T"} 2`,
		`reprise_attempts_total{group="G",outcome="dead-lettered",stage="T-retry-0",topic="T"} 2`,
		`reprise_dead_letters_total{group="G",reason="exhausted",topic="T"} 2`,
		`reprise_retry_lateness_seconds_bucket{group="G",stage="T-retry-0",topic="T",le="3600"} 2`,
		`reprise_retry_lateness_seconds_count{group="G",stage="T-retry-0",topic="T"} 2`,
		`reprise_problems{group="G",kind="forward",topic="T"} 0`)
	if strings.Contains(page, "oldest_blocked_key") {
		t.Error("there is an age, though no key is blocked")
	}

	halves[1].Pause()
	s.await("/metrics", http.StatusOK, `reprise_flow{group="G",state="paused",topic="T"} 1`, `reprise_flow{group="G",state="flowing",topic="T"} 0`)
}
