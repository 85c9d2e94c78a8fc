package group_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/group"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

func TestCommitStoresMetadataAndNoLeaderEpoch(t *testing.T) {
	t.Parallel()
	s := newScene(t, 1)
	w := s.start()
	s.awaitShares(1, w)
	check(t, w.Commit(t.Context(), map[int32]wire.Commit{0: {Offset: 7, Metadata: "progress"}}))
	if got := s.committed()[0]; got.At != 7 || got.Metadata != "progress" || got.LeaderEpoch != -1 {
		t.Errorf("got %+v", got)
	}
}

// The broker checks the generation, but not who owns the partition.
func TestCommitLeavesOutAnotherMembersPartitions(t *testing.T) {
	t.Parallel()
	s := newScene(t, 2)
	a, b := s.start(), s.start()
	s.awaitShares(1, a, b)
	check(t, b.Commit(t.Context(), at(9, b.partitions()...)))

	if err := a.Commit(t.Context(), at(3, 0, 1)); !errors.Is(err, group.ErrNotOwned) {
		t.Errorf("got %v, want ErrNotOwned", err)
	}
	s.wantCommitted(3, a.partitions()...)
	s.wantCommitted(9, b.partitions()...)
}

func TestCommitDoesNotOutliveALoss(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 1)
	w := s.start()
	s.awaitShares(1, w)
	commits, release := s.hold(kmsg.OffsetCommit)
	result := make(chan error, 1)
	go func() { result <- w.Commit(t.Context(), at(3, 0)) }()
	s.await("the commit", func() bool { return commits.Load() > 0 })

	s.evict()
	s.await("the partition to be lost and assigned again", func() bool { return w.lost.Load() == 1 && len(w.partitions()) == 1 })
	release()

	if err := <-result; !errors.Is(err, group.ErrNotOwned) || len(s.committed()) > 0 {
		t.Errorf("got %v, and committed %v", err, s.committed())
	}
}

func TestCommitChecksEachPartitionsCode(t *testing.T) {
	t.Parallel()
	s := newFaultyScene(t, 4)
	w := s.start()
	s.awaitShares(4, w)
	s.fake.ControlKey(kmsg.OffsetCommit.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.OffsetCommitResponse{Version: req.GetVersion(), Topics: []kmsg.OffsetCommitResponseTopic{{
			Topic: s.topic,
			Partitions: []kmsg.OffsetCommitResponseTopicPartition{
				{Partition: 0},
				{Partition: 1, ErrorCode: int16(kafka.OffsetMetadataTooLarge)},
				{Partition: 2, ErrorCode: int16(kafka.GroupLoadInProgress)},
				{Partition: 3, ErrorCode: int16(kafka.TopicAuthorizationFailed)},
			},
		}}}, nil, true
	})
	c := wire.Commit{Offset: 7, Metadata: "progress"}
	err := w.Commit(t.Context(), map[int32]wire.Commit{0: c, 1: c, 2: c, 3: c})

	if !errors.Is(err, kafka.TopicAuthorizationFailed) || !strings.Contains(err.Error(), "partition 3") {
		t.Errorf("got %v, want partition 3's refusal", err)
	}
	s.wantCommitted(7, 1, 2)
	if got := s.committed(); len(got) != 2 || got[1].Metadata != "" || got[2].Metadata != "progress" {
		t.Errorf("the retry stored %+v", got)
	}
}

func TestCommitSurvivesMetadataOverTheBrokersLimit(t *testing.T) {
	t.Parallel()
	s := newScene(t, 1)
	w := s.start()
	s.awaitShares(1, w)
	check(t, w.Commit(t.Context(), map[int32]wire.Commit{0: {Offset: 7, Metadata: strings.Repeat("x", 5000)}}))
	s.wantCommitted(7, 0)
}

func TestLargeCommitIsSplit(t *testing.T) {
	t.Parallel()
	const partitions = 300
	s := newFaultyScene(t, partitions)
	w := s.start()
	s.awaitShares(partitions, w)
	s.fake.ControlKey(kmsg.OffsetCommit.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if size := len(req.AppendTo(nil)); size > 1<<20 {
			t.Errorf("a request of %d bytes is more than the offsets topic takes", size)
		}
		return nil, nil, false
	})
	offsets := map[int32]wire.Commit{}
	for p := range int32(partitions) {
		offsets[p] = wire.Commit{Offset: 7, Metadata: strings.Repeat("x", 4096)}
	}
	check(t, w.Commit(t.Context(), offsets))
	s.wantCommitted(7, w.partitions()...)
}
