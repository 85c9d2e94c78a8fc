package retry_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// localKafka starts an embedded broker that has the topics order-placed and order-refunded.
func localKafka() (cluster topology.Cluster, stop func()) {
	embedded := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "order-placed", "order-refunded"))
	return topology.Cluster{Brokers: embedded.ListenAddrs()}, embedded.Close
}

// publish writes records whose key and value are both the given text.
func publish(cluster topology.Cluster, topic string, texts ...string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Brokers...), kgo.DefaultProduceTopic(topic), kgo.DisableClientMetrics())
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()
	var records []*kgo.Record
	for _, text := range texts {
		records = append(records, kgo.KeyStringRecord(text, text))
	}
	if err := client.ProduceSync(context.Background(), records...).FirstErr(); err != nil {
		log.Panic(err)
	}
}

// billingConfig has only the required fields. A rehearsal never contacts the broker.
func billingConfig() retry.Config {
	return retry.Config{
		Cluster: topology.Cluster{Brokers: []string{"localhost:9092"}},
		Route:   topology.Route{Topic: "order-placed", Group: "billing"},
	}
}

// rehearsal returns the outcome of each call for a record with this value.
func rehearsal(cfg retry.Config, h retry.Handler, value string) []retry.Event {
	c, err := retry.New(cfg, h)
	if err != nil {
		log.Panic(err)
	}
	return c.Rehearse(context.Background(), kafka.Message{Value: []byte(value)})
}

// printJourney prints a line for each call of a rehearsal.
func printJourney(cfg retry.Config, h retry.Handler, value string) {
	for _, e := range rehearsal(cfg, h, value) {
		line := fmt.Sprintf("attempt %d: %s", e.Attempt, e.Outcome)
		if e.To != "" {
			line += " to " + e.To
		}
		if e.Delay > 0 {
			line += " for " + e.Delay.String()
		}
		if e.Reason != "" {
			line += " (" + string(e.Reason) + ")"
		}
		fmt.Println(line)
	}
}

// failWith returns a handler that always returns err.
func failWith(err error) retry.Handler {
	return func(context.Context, *retry.Message) error { return err }
}

var (
	errGateway  = errors.New("gateway timeout")
	errDeclined = errors.New("card declined")
)
