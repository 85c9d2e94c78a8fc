//go:build unix

package group_test

import (
	"context"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/group"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// BenchmarkIdle reports the CPU that 200 idle members use, over 10 s an
// iteration. Run it on a real cluster, or the figure includes the broker.
func BenchmarkIdle(b *testing.B) {
	const members = 200
	s := newScene(b, 1)
	topics := make([]string, members)
	for i := range topics {
		topics[i] = s.broker.Topic("idle", 1)
	}
	client := wire.New(s.cluster)
	defer client.Close()
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()

	var assigned atomic.Int32
	for _, topic := range topics {
		member := group.New(client, group.Config{
			Group: topic, Topic: topic,
			Assigned: func([]int32) { assigned.Add(1) }, Revoked: func([]int32) {}, Lost: func([]int32) {},
		})
		running.Go(func() { _ = member.Run(ctx) }) // only a static member's can fail
	}
	s.await("every assignment", func() bool { return assigned.Load() == members })
	time.Sleep(5 * time.Second)

	cpu := func() float64 {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return float64(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := cpu()
	for b.Loop() {
		time.Sleep(10 * time.Second)
	}
	b.ReportMetric(100*(cpu()-before)/float64(b.Elapsed()), "%core")
}
