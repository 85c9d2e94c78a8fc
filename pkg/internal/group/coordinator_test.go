package group_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/group"
)

func TestCoordinatorIsLookedUpOnlyWhenItMoves(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 1, kfake.NumBrokers(3))
	lookups, heartbeats := s.count(kmsg.FindCoordinator), s.count(kmsg.Heartbeat)
	w := s.start()
	s.awaitShares(1, w)
	for offset := range int64(5) {
		check(t, w.Commit(t.Context(), at(offset, 0)))
	}
	s.await("heartbeats", func() bool { return heartbeats.Load() >= 3 })
	if n := lookups.Load(); n != 1 {
		t.Errorf("%d lookups, want 1", n)
	}

	for old := s.fake.CoordinatorFor(s.group); s.fake.CoordinatorFor(s.group) == old; {
		s.fake.RehashCoordinators()
	}
	check(t, w.Commit(t.Context(), at(9, 0)))
	s.wantCommitted(9, 0)
	s.wantClean(w)
}

// kafka-go would read NOT_COORDINATOR as a throttle of 16 ms, and the member would stay.
func TestLeaveIsRetriedOnTheNewCoordinator(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 1)
	w := s.start()
	s.awaitShares(1, w)
	s.fake.ControlKey(kmsg.LeaveGroup.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.LeaveGroupResponse{Version: req.GetVersion(), ErrorCode: int16(kafka.NotCoordinatorForGroup)}, nil, true
	})
	w.stop()
	if g := s.describe(); len(g.Members) != 0 {
		t.Errorf("the group still has %v", g.Members)
	}
}

// kafka-go would report the empty assignment as "unexpected EOF".
func TestRebalanceDuringSyncIsNoFailure(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 1)
	s.failSync(kafka.RebalanceInProgress)
	w := s.start()
	s.awaitShares(1, w)
	if err := w.failure.Load(); err != nil {
		t.Errorf("Health got %v", *err)
	}
}

func TestSilentCoordinatorLosesPartitionsUntilItAnswers(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 2)
	w := s.start(func(cfg *group.Config) { cfg.SessionTimeout = time.Second })
	s.awaitShares(2, w)
	_, release := s.hold(kmsg.Heartbeat)
	s.await("Lost", func() bool { return w.lost.Load() >= 2 })
	release()
	s.awaitShares(2, w)
}

func TestRefusedJoinIsReportedEachTimeAndLoggedOnce(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 1, kfake.GroupMaxSessionTimeout(time.Second))
	var lines, failures atomic.Int32
	s.start(func(cfg *group.Config) {
		cfg.Log = cfg.Log.Hook(zerolog.HookFunc(func(*zerolog.Event, zerolog.Level, string) { lines.Add(1) }))
		cfg.Health = func(err error) {
			if !errors.Is(err, kafka.InvalidSessionTimeout) || !strings.Contains(err.Error(), "group.max.session.timeout.ms") {
				t.Errorf("Health got %v", err)
			}
			failures.Add(1)
		}
	})
	s.await("three failures", func() bool { return failures.Load() >= 3 })
	if n := lines.Load(); n != 1 {
		t.Errorf("%d log lines, want 1", n)
	}
}
