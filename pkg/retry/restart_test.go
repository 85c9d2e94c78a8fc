//go:build realkafka

package retry_test

import (
	"context"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

func TestABrokerRestartIsRiddenOut(t *testing.T) {
	t.Parallel()
	const partitions, n = 3, 300
	cluster := localkafka.New(t, localkafka.Options{})
	r := rigOn(t, retrytest.BrokerAt(t, cluster.Brokers...), partitions)
	killed, noteKill := latch(t)
	p := r.start(func(ctx context.Context, m *retry.Message) error {
		if m.Origin().Offset >= 50 { // these fail while there is no broker to forward them to
			<-killed
		}
		return failFirst()(ctx, m)
	})
	r.send(numbered(n, partitions)...)
	p.awaitRunning(32)

	must(t, cluster.Kill(1))
	noteKill()
	p.await("a forward to fail", func() bool { return p.Stats().ForwardErrors > 0 })
	must(t, cluster.Restart(1))
	r.send(numbered(n, partitions)...)

	p.await("every record to succeed", func() bool {
		distinct := map[string]bool{}
		for _, e := range p.events(retry.Succeeded) {
			distinct[e.Message.ID()] = true
		}
		return len(distinct) == 2*n
	})
	for partition := range partitions {
		r.awaitCommit(r.cfg.Route.Main(), partition, 2*n/partitions)
	}
	p.awaitHealth()
	p.stop()
}
