package retry_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// transact writes the values to partition 0 in a transaction, and returns what ends it.
func (r *rig) transact(client *kgo.Client, topic string, values ...string) (end func(kgo.TransactionEndTry)) {
	r.t.Helper()
	must(r.t, client.BeginTransaction())
	for _, v := range values {
		must(r.t, client.ProduceSync(r.t.Context(), &kgo.Record{Topic: topic, Key: []byte("k"), Value: []byte(v)}).FirstErr())
	}
	return func(how kgo.TransactionEndTry) { must(r.t, client.EndTransaction(r.t.Context(), how)) }
}

func TestOnlyCommittedTransactionsReachTheHandler(t *testing.T) {
	t.Parallel()
	for name, stage := range map[string]int{"main topic": 0, "tier": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1)
			read := r.cfg.Route.Main()
			if stage > 0 {
				read = r.cfg.Route.Tiers()[0]
			}
			p := r.start(succeed).ready()
			one, other := r.dial(kgo.TransactionalID(r.Unique("one"))), r.dial(kgo.TransactionalID(r.Unique("other")))

			r.transact(one, read.Topic, "first")(kgo.TryCommit)
			end := r.transact(one, read.Topic, "aborted", "aborted too")
			r.transact(other, read.Topic, "second")(kgo.TryCommit)
			r.awaitCommit(read, 0, 2) // as far as the open transaction
			end(kgo.TryAbort)
			r.transact(one, read.Topic, "third")(kgo.TryCommit)
			r.transact(other, read.Topic, "aborted at the end")(kgo.TryAbort)

			r.awaitCommit(read, 0, 11) // past the last marker
			equalLists(t, "calls", values(p.calls()), "first", "second", "third")
		})
	}
}

func TestGapsLeftByCompactionArePassed(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	r.configure(r.topic, "cleanup.policy", "compact")
	r.cfg.Order = retry.ByPartition
	r.send(msg("a", "old"), msg("b", "kept"), msg("a", "older"))
	r.send(msg("c", "gone"))
	r.send(msg("a", "new"), msg("c", "newer"))
	r.send(msg("d", "last"))
	fake.Compact()
	p := r.start(succeed)

	r.awaitCommit(r.cfg.Route.Main(), 0, 7)
	equalLists(t, "calls", values(p.calls()), "kept", "new", "newer", "last")
}

func TestAllFourCodecsAreRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Order = retry.ByPartition
	var want []string
	for _, codec := range []kgo.CompressionCodec{
		kgo.GzipCompression(), kgo.SnappyCompression(), kgo.NoCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		var batch [][]byte
		for range 50 {
			value := bytes.Repeat(fmt.Append(nil, len(want), " "), 100)
			batch, want = append(batch, value), append(want, string(value))
		}
		r.sendBatch(codec, 0, batch...)
	}
	equalLists(t, "calls", values(r.start(succeed).awaitCalls(len(want))), want...)
}

func TestABatchOverTheLimitHoldsOnlyItsPartition(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.cfg.MaxBatchBytes = 1 << 20
	r.send(msg("", "before"))
	r.sendBatch(kgo.ZstdCompression(), 0, make([]byte, 2<<20))
	r.send(msg("", "behind"))
	p := r.start(succeed)

	problem := p.awaitProblem(retry.ProblemFetch)
	contains(t, problem.String(), r.topic+"-0@1", "MaxBatchBytes")
	p.awaitLog(r.topic + "-0@1 is held")
	p.awaitCalls(1)
	r.send(msgOn(1, "", "elsewhere"))
	p.awaitEvents(retry.Succeeded, 2)
	p.stop()
	equalLists(t, "calls", values(p.calls()), "before", "elsewhere")
	equal(t, "commit", r.committed(r.cfg.Route.Main(), 0), 1)

	r.cfg.MaxBatchBytes = 0
	r.start(succeed).awaitEvents(retry.Succeeded, 2)
}

func TestRecordsDeletedBeforeTheyWereReadAreReported(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(numbered(10, 1)...)
	r.commit(r.cfg.Route.Group, r.topic, 2)
	var before kadm.Offsets
	before.AddOffset(r.topic, 0, 7, -1)
	deleted, err := r.admin.DeleteRecords(t.Context(), before)
	must(t, err)
	must(t, deleted.Error())
	p := r.start(succeed)

	r.awaitCommit(r.cfg.Route.Main(), 0, 10)
	equal(t, "calls", len(p.calls()), 3)
	equal(t, "level", p.awaitLog(r.topic + "-0@2 to 6 were deleted")["level"], "error")
	equal(t, "counted", p.Stats().Stages[0].Expired, 5)
}

func TestAddedPartitionsArePickedUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	p := r.start(failFirst()).ready()

	r.grow(r.topic, 3)
	r.grow(r.tier(0), 2)
	r.sendBatch(kgo.NoCompression(), 2, []byte("main"))
	r.Produce(r.tier(0), msgOn(1, "", "tier"))
	p.awaitEvents(retry.Succeeded, 2)
	equal(t, "calls", len(p.calls()), 3)
}
