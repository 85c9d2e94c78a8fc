package status_test

import (
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/reprise-kafka/reprise/pkg/status"
	"github.com/reprise-kafka/reprise/topology"
)

func TestAMissingTopicIsAProblem(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.reader = f.newReader(topology.Route{Topic: f.Unique("typo"), Group: f.route.Group, Attempts: 2})
	equal(t, "problems", kinds(f.read()), []status.ProblemKind{status.ProblemMissing, status.ProblemMissing, status.ProblemMissing})
}

func TestABrokerThatGoesAwayIsAnErrorNotAZero(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	address := cluster.ListenAddrs()[0]
	reader, err := status.New(topology.Cluster{Brokers: []string{address}}, topology.Route{Topic: "orders", Group: "billing"})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if _, err := reader.Read(t.Context()); err != nil {
		t.Fatal(err)
	}
	cluster.Close()
	if l, err := net.Listen("tcp", address); err == nil { // so that no other test's broker takes the port
		defer l.Close()
		go func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				conn.Close()
			}
		}()
	}
	report, err := reader.Read(t.Context())
	if err == nil || !strings.Contains(err.Error(), address) || report.Stages != nil {
		t.Errorf("got %+v and %v, want only an error that names the broker", report, err)
	}
}

func TestNewNamesTheFieldThatIsWrong(t *testing.T) {
	t.Parallel()
	if _, err := status.New(topology.Cluster{}, topology.Route{Topic: "orders", Group: "billing"}); err == nil || !strings.Contains(err.Error(), "Brokers") {
		t.Errorf("got %v", err)
	}
}
