package group

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/segmentio/kafka-go"
)

// stable owns partitions 0 and 1 in generation 5, and "leader" has asked it to offer range again.
func stable() *state {
	s := newState(time.Minute)
	as := s.joined(s.beginJoin(s.current()), "me", 5, protocolCooperative, "leader")
	s.renew(as, time.Now())
	s.synced(outcome{as: as, partitions: []int32{0, 1}, trusted: "leader"})
	return s
}

func TestWhatLosesPartitions(t *testing.T) {
	t.Parallel()
	rejoin := func(generation int32, protocol, leader string) func(*state) {
		return func(s *state) { s.joined(s.beginJoin(s.current()), "me", generation, protocol, leader) }
	}
	tests := []struct {
		name  string
		event func(*state)
		lost  bool
	}{
		{"the next generation", rejoin(6, protocolCooperative, "new"), false},
		{"a missed generation", rejoin(7, protocolCooperative, "leader"), true},
		{"range under the same leader", rejoin(6, protocolRange, "leader"), false},
		{"range under this member", rejoin(6, protocolRange, "me"), false},
		{"range under a new leader", rejoin(6, protocolRange, "new"), true},
		{"a rebalance", func(s *state) { s.observe(s.current(), kafka.RebalanceInProgress) }, false},
		{"an unknown member ID", func(s *state) { s.observe(s.current(), kafka.UnknownMemberId) }, true},
		{"a fenced instance", func(s *state) { s.observe(s.current(), kafka.FencedInstanceID) }, true},
		{"an old generation", func(s *state) { s.observe(s.current(), kafka.IllegalGeneration) }, true},
		{"an old generation during a join", func(s *state) { s.observe(s.beginJoin(s.current()), kafka.IllegalGeneration) }, false},
		{"a late answer about an old generation", func(s *state) {
			as := s.current()
			rejoin(6, protocolCooperative, "leader")(s)
			s.synced(outcome{as: s.current(), partitions: []int32{0, 1}})
			s.observe(as, kafka.IllegalGeneration)
		}, false},
		{"most of a session", func(*state) { time.Sleep(59 * time.Second) }, false},
		{"a whole session", func(*state) { time.Sleep(time.Minute) }, true},
		{"a heartbeat's answer that lay unread", func(s *state) {
			as, sent := s.current(), time.Now()
			time.Sleep(time.Minute)
			s.renew(as, sent)
		}, true},
		{"an assignment that lay unread", func(s *state) {
			rejoin(6, protocolCooperative, "leader")(s)
			as := s.current()
			time.Sleep(time.Minute)
			s.synced(outcome{as: as, partitions: []int32{0, 1}})
		}, true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := stable()
				tt.event(s)
				v := s.next()
				all, none := v.owned, v.lost
				if tt.lost {
					all, none = none, all
				}
				if !slices.Equal(all, []int32{0, 1}) || len(none) > 0 {
					t.Errorf("owns %v and lost %v", v.owned, v.lost)
				}
			})
		})
	}
}
