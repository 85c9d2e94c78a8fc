package telemetry_test

import (
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/status"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
	"github.com/reprise-kafka/reprise/topology"
)

func (f *fixture) readers(cluster topology.Cluster) []*status.Reader {
	reader := must(status.New(cluster, f.cfg.Route))
	f.Cleanup(reader.Close)
	return []*status.Reader{reader}
}

func TestStatusGaugesOutliveTheWorkers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour)
	s := f.site(nil, telemetry.NewStatusCollector(f.readers(f.Cluster()), nil))
	stop := f.start(must(retry.New(f.cfg, alwaysFails)))
	f.Produce(f.cfg.Route.Topic, kafka.Message{})
	const waiting = `reprise_status_backlog_records{group="G",stage="T-retry-0",topic="T"} 1`
	s.await("/metrics", http.StatusOK, waiting, `reprise_status_members{group="G",stage="T-retry-0",topic="T"} 1`)

	stop()
	s.await("/metrics", http.StatusOK, waiting,
		`reprise_status_up{group="G",topic="T"} 1`,
		`reprise_status_members{group="G",stage="T-retry-0",topic="T"} 0`,
		`reprise_status_next_due_timestamp_seconds{group="G",stage="T-retry-0",topic="T"}`,
		`reprise_status_problems{group="G",kind="unread",topic="T"} 1`)
}

func TestAnUnreachableBrokerIsNeverAZero(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hangsUp := must(net.Listen("tcp", "127.0.0.1:0"))
	defer hangsUp.Close()
	go func() {
		for conn, err := hangsUp.Accept(); err == nil; conn, err = hangsUp.Accept() {
			conn.Close()
		}
	}()
	var failure error
	readers := f.readers(topology.Cluster{Brokers: []string{hangsUp.Addr().String()}})
	page := f.site(nil, telemetry.NewStatusCollector(readers, func(err error) { failure = err })).
		await("/metrics", http.StatusOK, `reprise_status_up{group="G",topic="T"} 0`)
	if n := strings.Count(page, "\nreprise_"); n != 1 || failure == nil {
		t.Errorf("got %d series and the error %v, want only reprise_status_up and an error", n, failure)
	}
}
