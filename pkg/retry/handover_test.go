package retry_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

// hangOn handles every record at once but those of these keys, whose calls last until they are cancelled.
func hangOn(keys ...string) retry.Handler {
	return func(ctx context.Context, m *retry.Message) error {
		if !slices.Contains(keys, string(m.Key)) {
			return nil
		}
		<-ctx.Done()
		return ctx.Err()
	}
}

// storedCommit returns the group's commit on partition 0 of the main topic.
func (r *rig) storedCommit() kadm.Offset {
	r.t.Helper()
	commits, err := r.admin.FetchOffsets(r.t.Context(), r.cfg.Route.Group)
	must(r.t, err)
	commit, _ := commits.Lookup(r.topic, 0)
	return commit.Offset
}

// resumeFrom runs a new group from this commit to the end of partition 0, and returns the values that it handled.
func (r *rig) resumeFrom(offset int64, metadata string, end int64) []string {
	r.t.Helper()
	r.cfg.Route.Group = r.Unique("successor")
	var commits kadm.Offsets
	commits.Add(kadm.Offset{Topic: r.topic, At: offset, LeaderEpoch: -1, Metadata: metadata})
	must(r.t, r.admin.CommitAllOffsets(r.t.Context(), r.cfg.Route.Group, commits))
	p := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, end)
	p.stop()
	return slices.Sorted(slices.Values(values(p.calls())))
}

func TestFinishedOffsetsSurviveChangesOfOwner(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Drain = soon
	r.send(numbered(100, 1)...)
	first := r.start(hangOn("key-3", "key-40", "key-77"))
	first.awaitCalls(100)
	first.awaitEvents(retry.Succeeded, 97)
	first.stop()
	equal(t, "commit", r.storedCommit().At, 3)

	second := r.start(hangOn("key-40"))
	second.awaitCalls(3)
	second.awaitEvents(retry.Succeeded, 2)
	second.stop()
	equal(t, "calls of the second owner", len(second.calls()), 3)

	third := r.start(succeed)
	r.awaitCommit(r.cfg.Route.Main(), 0, 100)
	equalLists(t, "calls of the third owner", values(third.calls()), "40")
	equalLists(t, "finished offsets beyond the commit", progress.Decode(100, r.storedCommit().Metadata).Done)
}

func TestFinishedOffsetsAreStoredWithoutWaitingForADrain(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Drain = soon
	r.send(numbered(100, 1)...)
	r.start(hangOn("key-3")).awaitEvents(retry.Succeeded, 99)

	left := r.storedCommit() // all that a crash would leave
	equalLists(t, "calls of a successor", r.resumeFrom(left.At, left.Metadata, 100), "3")
}

func TestForeignMetadataIsIgnored(t *testing.T) {
	t.Parallel()
	finished := progress.Progress{Done: []progress.Range{{From: 3, To: 5}}}
	ours := progress.Encode(2, finished)
	for name, c := range map[string]struct {
		metadata string
		want     []string
	}{
		"ours":               {ours, []string{"2"}},
		"another client's":   {"kgo-6f1c2b7e", []string{"2", "3", "4"}},
		"a later version":    {strings.Replace(ours, "reprise1", "reprise2", 1), []string{"2", "3", "4"}},
		"cut short":          {ours[:len(ours)-2], []string{"2", "3", "4"}},
		"for another offset": {progress.Encode(1, finished), []string{"2", "3", "4"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1)
			r.send(numbered(5, 1)...)
			equalLists(t, "calls", r.resumeFrom(2, c.metadata, 5), c.want...)
		})
	}
}

func TestAPartitionRunsNoFurtherThanItsCommitCanRecord(t *testing.T) {
	t.Parallel()
	const records = progress.MaxSpan * 3 / 2 // past what the metadata holds, if every other one is unfinished
	for name, c := range map[string]struct{ hotEvery, finished int }{
		"many gaps stop it": {2, progress.MaxSpan / 2},
		"few gaps do not":   {1000, records - records/1000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 2)
			r.cfg.Drain = soon
			msgs := make([]kafka.Message, records)
			for i := range msgs {
				if msgs[i] = msg("", fmt.Sprint(i)); i%c.hotEvery == 0 {
					msgs[i].Key = []byte("hot")
				}
			}
			r.send(msgs...)
			first := r.startBare(hangOn("hot"))
			first.awaitCount(retry.Succeeded, c.finished)
			r.send(msgOn(1, "", "another partition goes on"))
			r.awaitCommit(r.cfg.Route.Main(), 1, 1)
			first.stop()
			equal(t, "finished by the first owner", first.count(retry.Succeeded)-1, c.finished)

			second := r.startBare(succeed)
			r.awaitCommit(r.cfg.Route.Main(), 0, records)
			equal(t, "left to the second", second.count(retry.Succeeded), records-c.finished)
		})
	}
}
