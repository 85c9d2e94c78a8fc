package status_test

import (
	"crypto/rand"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/status"
)

func TestDueTimePassesOverOtherGroupsAndFinishedOffsets(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	mine, soon := f.route.Group, f.now.Add(30*time.Second)
	f.Produce(f.tier.Topic,
		retryDue(mine, f.ago(5*time.Hour)), retryDue("shipping", f.ago(4*time.Hour)), retryDue(mine, f.ago(3*time.Hour)),
		retryDue(mine, soon), retryDue("shipping", soon))
	f.commit(f.tier.Group, f.tier.Topic, 1, progress.Progress{Done: []progress.Range{{From: 2, To: 3}}})

	report := f.read()
	sameTime(t, "next due", report.Stages[1].NextDue, soon)
	equal(t, "backlog", report.Stages[1].Backlog, 1)
	equal(t, "overdue", report.Stages[1].Overdue(f.now), 0)
	equal(t, "offset", report.Problems[0].Positions[0].Offset, 3)

	f.commit(f.tier.Group, f.tier.Topic, 4, progress.Progress{})
	report = f.read()
	equal(t, "backlog of others' records", report.Stages[1].Backlog, 0)
	equal(t, "problems", kinds(report), nil)
}

func TestMarkersAndAbortedRecordsAreNoBacklog(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	producer := f.client(kgo.TransactionalID(f.Unique("tx")))
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		f.check(producer.BeginTransaction())
		for _, topic := range []string{f.route.Topic, f.tier.Topic} {
			f.check(producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Timestamp: f.ago(time.Hour)}).FirstErr())
		}
		f.check(producer.EndTransaction(t.Context(), end))
	}
	for _, topic := range []string{f.route.Topic, f.tier.Topic} {
		f.commit(f.route.Group, topic, 1, progress.Progress{})
		f.await("the markers", func(status.Report) bool {
			ends, err := f.admin.ListCommittedOffsets(t.Context(), topic)
			return err == nil && ends[topic][0].Offset == 4
		})
	}
	report := f.read()
	equal(t, "backlogs", []int64{report.Stages[0].Backlog, report.Stages[1].Backlog}, []int64{0, 0})
	equal(t, "problems", kinds(report), nil)
}

func TestARecordWithNoDueTimeIsDueAfterTheTiersDelay(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.Produce(f.tier.Topic, kafka.Message{Time: f.ago(time.Hour)})
	stage := f.read().Stages[1]
	equal(t, "overdue", stage.Overdue(f.now), 59*time.Minute)
	if left := stage.Expires.Sub(f.now); left < 6*24*time.Hour {
		t.Errorf("expires in %v, want about a week", left)
	}
}

func TestOnlyARecordThatWillBeMovedIsLookedPast(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	farOff := retryDue(f.route.Group, f.now.Add(24*time.Hour))
	farOff.Time = f.ago(time.Hour)
	replay := retryDue(f.route.Group, f.ago(50*time.Minute))
	f.Produce(f.tier.Topic, farOff, retryDue(f.route.Group, f.ago(10*time.Minute)), replay)
	sameTime(t, "next due", f.read().Stages[1].NextDue, f.ago(10*time.Minute))
}

func TestASlowReadingSaysSoAndTheNextGoesOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	for partition := range 2 {
		for range 4 {
			other := retryDue("shipping", f.ago(time.Hour))
			other.Partition, other.Value = partition, make([]byte, 200<<10)
			rand.Read(other.Value)
			f.Produce(f.tier.Topic, other)
		}
	}
	mine := retryDue(f.route.Group, f.ago(time.Minute))
	mine.Partition = 1
	f.Produce(f.tier.Topic, mine)

	f.reader.SetBudget(time.Nanosecond)
	first := f.read()
	equal(t, "partial", first.Stages[1].Partial, true)
	equal(t, "problems so far", kinds(first), nil)
	stage := f.await("the end", func(r status.Report) bool { return !r.Stages[1].Partial }).Stages[1]
	sameTime(t, "next due", stage.NextDue, f.ago(time.Minute))
	equal(t, "backlog", stage.Backlog, 1)
}

func TestManyPartitions(t *testing.T) {
	t.Parallel()
	const partitions = 40
	f := newFixture(t, partitions)
	f.fill(partitions)
	report := f.read()
	for _, stage := range report.Stages {
		equal(t, stage.Topic, stage.Backlog, partitions*perPartition)
	}
	equal(t, "problems", kinds(report), slices.Repeat([]status.ProblemKind{status.ProblemUnread}, 4))
	equal(t, "positions", len(report.Problems[1].Positions), partitions)
	equal(t, "the oldest comes first", report.Problems[1].Positions[0].Partition, partitions-1)
}

const perPartition = 10

func (f *fixture) fill(partitions int) {
	var records []kafka.Message
	for i := range partitions * perPartition {
		r := retryDue(f.route.Group, f.ago(time.Duration(i%partitions)*time.Second))
		r.Partition = i % partitions
		records = append(records, r)
	}
	f.Produce(f.route.Topic, records...)
	f.Produce(f.route.DeadLetter("").Topic, records...)
	for _, tier := range f.route.Tiers() {
		f.Produce(tier.Topic, records...)
	}
}

// BenchmarkRead reads a route of 1,000 partitions and three tiers, with a backlog in every partition.
func BenchmarkRead(b *testing.B) {
	f := newFixture(b, 1000)
	f.fill(1000)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			f.reader = f.newReader(f.route)
			equal(b, "backlog", f.read().Stages[3].Backlog, 1000*perPartition)
			f.reader.Close()
		}
	})
	f.reader = f.newReader(f.route)
	f.read()
	b.Run("again", func(b *testing.B) {
		for b.Loop() {
			f.read()
		}
	})
}
