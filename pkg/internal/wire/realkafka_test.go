//go:build realkafka

package wire_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestFetchOverQuotaStillReturnsRecords(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	cluster, topic := b.Cluster(), b.Topic("orders", 1)
	cluster.ClientID = b.Unique("limited")
	admin := kadm.NewClient(franz(t, b.Cluster()))
	alter := func(op kadm.AlterClientQuotaOp) {
		altered := must(admin.AlterClientQuotas(context.WithoutCancel(t.Context()), []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &cluster.ClientID}}, Ops: []kadm.AlterClientQuotaOp{op},
		}}))(t)
		check(t, altered[0].Err)
	}
	alter(kadm.AlterClientQuotaOp{Key: "consumer_byte_rate", Value: 100_000})
	defer alter(kadm.AlterClientQuotaOp{Key: "consumer_byte_rate", Remove: true})

	c := connect(t, cluster)
	write(t, c, topic, 0, strings.Repeat("x", 50_000))
	node := leader(t, c, topic, 0)
	req := wire.FetchRequest{MaxBytes: 1 << 20, Partitions: []wire.FetchPartition{{Topic: topic, MaxBytes: 1 << 20}}}
	eventually(t, "a throttled fetch", func() bool {
		start := time.Now()
		got := must(c.Fetch(t.Context(), node, req))(t)[0]
		if check(t, got.Err); len(got.Data) < 50_000 {
			t.Fatalf("got %d bytes", len(got.Data))
		}
		return time.Since(start) > time.Second
	})
}
