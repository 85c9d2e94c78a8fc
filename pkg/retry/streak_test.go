package retry_test

import (
	"context"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestATimeoutAmongQuickCallsIsATimeout(t *testing.T) {
	t.Parallel()
	const records, every = 6000, 500
	r := newRig(t, 1, never)
	r.cfg.Timeout, r.cfg.RetryOn = soon, retry.Is(retry.ErrTimeout)
	msgs := make([]kafka.Message, records)
	for i := 0; i < records; i += every {
		msgs[i+every-1].Value = []byte("hangs")
	}
	r.send(msgs...)
	p := r.startBare(func(ctx context.Context, m *retry.Message) error {
		if m.Value != nil {
			<-ctx.Done()
			return errBoom
		}
		return nil
	})
	r.awaitCommit(r.cfg.Route.Main(), 0, records)
	equal(t, "retried", p.count(retry.Retried), records/every)
}

func TestBlockingRetriesLeaveRoomForOtherPartitions(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.cfg.MemoryBytes, r.cfg.Concurrency, r.cfg.Route.InPlace = 4<<20, 2, []time.Duration{never}
	r.fill(r.topic, 1, 40, 100_000)
	p := r.startBare(func(_ context.Context, m *retry.Message) error {
		if m.Position().Partition == 0 {
			return errBoom
		}
		return nil
	})
	p.await("the waiters to fill their half", func() bool { return p.count(retry.RetriedInPlace) >= 8 })
	for i := 1; i <= 3; i++ {
		r.send(msgOn(1, "k", "healthy"))
		r.awaitCommit(r.cfg.Route.Main(), 1, int64(i))
	}
	atMost(t, "waiters", p.count(retry.RetriedInPlace), 12)
}
