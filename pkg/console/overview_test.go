package console_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

func alwaysFails(context.Context, *retry.Message) error { return errors.New("gateway timed out") }

func TestTheOverviewShowsOverdueRetriesThatNobodyReads(t *testing.T) {
	f := newFixture(t)
	f.get("/").says(http.StatusOK, "Nothing is stuck", "No workers").has(".role", "Main", "Retry after 1h", "Dead letters").has(".figure b", "0", "0", "0")

	f.fill(3)
	due := time.Now().Add(-2*time.Hour - 5*time.Minute)
	f.Produce(f.route.TierAfter(1).Topic, failed(f.route, due.Add(-time.Hour), "late", "{}", envelope.Envelope{Attempt: 2, Due: due.UnixMilli()}))
	p := f.get("/").says(http.StatusOK, "1 route to look at", "overdue 2h5m", "partition 0 at offset 0", "start a worker").has(".figure b", "0", "1", "3")
	p.follow("Retry after 1h").lists("late").follow("Open").lists("order-2", "order-1", "order-0")
}

func TestTheOverviewShowsBlockedKeysAndTheirAge(t *testing.T) {
	f := newFixture(t)
	stop := consume(t, retry.Config{Cluster: f.Cluster(), Route: f.route, Order: retry.Strict}, alwaysFails)
	f.Produce(f.route.Topic, kafka.Message{Key: []byte("a")}, kafka.Message{Key: []byte("a")}, kafka.Message{Key: []byte("b")})
	f.await("/", "Running", "1 member", "2 keys blocked by strict order, holding 3 records", "The oldest has been blocked for").
		follow("Held for order").says(http.StatusOK, "3 messages")
	stop()
	f.await("/", "2 keys blocked", "the last figures committed")
}

// jam runs a route whose retry topic is too small for the one record that fails.
func jam(t *testing.T, broker *retrytest.Broker, route topology.Route) {
	t.Helper()
	consume(t, retry.Config{Cluster: broker.Cluster(), Route: route}, alwaysFails)
	client := must(kgo.NewClient(kgo.SeedBrokers(broker.Cluster().Brokers...)))
	defer client.Close()
	limit := []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("1000")}}
	admin, tier := kadm.NewClient(client), route.TierAfter(1).Topic
	must(admin.AlterTopicConfigs(t.Context(), limit, tier))
	large := make([]byte, 5000)
	rand.Read(large)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) { // The broker applies the limit a moment later.
		described := must(must(admin.DescribeTopicConfigs(t.Context(), tier)).On(tier, nil))
		if slices.ContainsFunc(described.Configs, func(c kadm.Config) bool { return c.Key == limit[0].Name && c.MaybeValue() == "1000" }) {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the limit was not applied")
		}
	}
	broker.Produce(route.Topic, kafka.Message{Key: []byte("large"), Value: large})
}

func TestTheOverviewSaysWhyAPartitionIsStuck(t *testing.T) {
	f := newFixture(t)
	jam(t, f.Broker, f.route)
	f.await("/", "stuck: "+f.route.Topic+", for", "partition 0 at offset 0", "max.message.bytes").has("h2 .badge", "Stuck")
}
