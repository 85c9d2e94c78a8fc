//go:build services && realkafka

package idempotent_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

const workerEnv = "REPRISE_TEST_WORKER"

// worker is what a child process is told.
type worker struct {
	Brokers  []string
	Route    topology.Route
	DSN      string
	Batches  bool
	DieAfter int64 // handler calls; 0 is never
}

func TestEveryPaymentOnceThroughKill9(t *testing.T) {
	if settings := os.Getenv(workerEnv); settings != "" {
		var w worker
		must(t, json.Unmarshal([]byte(settings), &w))
		w.work(t)
		return
	}
	t.Parallel()
	const payments, kills, partitions = 10_000, 24, 4
	fromEnv(t, retrytest.BrokersEnv)
	broker, db, random := retrytest.NewBroker(t), postgres.open(t), rand.New(rand.NewPCG(1, 2))
	w := worker{Brokers: broker.Cluster().Brokers, DSN: db.dsn, Route: topology.Route{
		Topic: broker.Topic("payments", partitions), Group: broker.Unique("ledger"),
		Delays: []time.Duration{50 * time.Millisecond}, Attempts: 50,
	}}

	// One in five is sent twice, often to another partition, so both are handled at once.
	ids := numbered(payments)
	var records []kafka.Message
	for i, id := range ids {
		m := record(id, id)
		m.Partition = random.IntN(partitions)
		records = append(records, m)
		if i%5 == 0 {
			m.Partition = random.IntN(partitions)
			records = append(records, m)
		}
	}
	broker.Produce(w.Route.Topic, records...)

	for life := range kills {
		w.Batches, w.DieAfter = life%3 == 2, 200+random.Int64N(200)
		child := w.start(t)
		err := child.Wait()
		if status, ok := child.ProcessState.Sys().(syscall.WaitStatus); !ok || status.Signal() != syscall.SIGKILL {
			t.Fatalf("worker %d was to be killed, and ended with %v", life, err)
		}
	}
	if booked := len(db.ledger(t)); booked == 0 || booked >= payments {
		t.Fatalf("the kills were to fall among the payments, but %d were booked by the last", booked)
	}

	w.Batches, w.DieAfter = false, 0
	survivor := w.start(t)
	awaitDrained(t, w)
	must(t, survivor.Process.Kill())
	wantText(t, survivor.Wait(), "killed")

	if ledger := db.ledger(t); !slices.Equal(ledger, ids) {
		t.Errorf("the ledger has %d entries for %d of %d payments", len(ledger), len(slices.Compact(ledger)), payments)
	}
	wantEqual(t, "dead letters", len(broker.Await(w.Route.DeadLetter("").Topic, 0)), 0)
	t.Logf("%d kills, %d records, %d retries, %d duplicates skipped", kills, len(records),
		len(broker.Await(w.Route.Tiers()[0].Topic, payments/20)), db.number(t, "SELECT SUM(revision - 1) FROM processed_events"))
}

func (w worker) start(t *testing.T) *exec.Cmd {
	settings, err := json.Marshal(w)
	must(t, err)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=3m")
	child.Env = append(os.Environ(), workerEnv+"="+string(settings))
	child.Stdout, child.Stderr = t.Output(), t.Output()
	must(t, child.Start())
	return child
}

// work books payments, fails one call in ten after its write, and sends itself
// SIGKILL while other calls are at every stage of theirs.
func (w worker) work(t *testing.T) {
	db := database{server: postgres, dsn: w.DSN}.reopen(t)
	var calls atomic.Int64
	book := func(ctx context.Context, m *retry.Message) error {
		if calls.Add(1) == w.DieAfter {
			time.AfterFunc(rand.N(2*time.Millisecond), func() { wantError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL), nil) })
		}
		if err := db.book(ctx, m); err != nil || rand.IntN(10) > 0 {
			return err
		}
		return errDeclined
	}

	log := zerolog.New(os.Stderr).Level(zerolog.ErrorLevel)
	cfg := retry.Config{
		Cluster: topology.Cluster{Brokers: w.Brokers}, Route: w.Route, Concurrency: 8, Logger: &log,
		InstanceID: "worker", // so that the next process takes over at once
	}
	store := db.store(t, idempotent.Config{})
	consumer, err := retry.New(cfg, store.InTx(book))
	if w.Batches {
		cfg.Batch.Size = 8
		consumer, err = retry.NewBatch(cfg, store.InTxBatch(each(book)))
	}
	must(t, err)
	must(t, consumer.Run(t.Context()))
}

// awaitDrained waits until every record, duplicates and retries too, is committed.
func awaitDrained(t *testing.T, w worker) {
	client, err := kgo.NewClient(kgo.SeedBrokers(w.Brokers...))
	must(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)

	for _, stage := range []topology.Stage{w.Route.Main(), w.Route.Tiers()[0]} {
		eventually(t, stage.Topic+" to drain", func() bool {
			time.Sleep(100 * time.Millisecond) // spares the broker
			commits, err := admin.FetchOffsets(t.Context(), stage.Group)
			must(t, err)
			ends, err := admin.ListEndOffsets(t.Context(), stage.Topic)
			must(t, errors.Join(err, ends.Error()))
			drained := true
			ends.Each(func(end kadm.ListedOffset) {
				commit, _ := commits.Lookup(end.Topic, end.Partition)
				drained = drained && commit.At == end.Offset
			})
			return drained
		})
	}
}
