package topology_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/topology"
)

func TestClusterValidate(t *testing.T) {
	t.Parallel()
	must(t, topology.Cluster{Brokers: []string{"localhost:9092", "[::1]:1"}}.Validate())
	equal(t, "none", fields(t, topology.Cluster{}.Validate()), "Cluster.Brokers")
	for address, says := range map[string]string{
		"": "host:port", "localhost": "host:port", ":9092": "host:port", "a:0": "1 to 65535", "a:70000": "1 to 65535",
		"PLAINTEXT://a:1": "scheme", "a:1,b:2": "several", "a :1": "space", "ann:hunter2@a:1": "SASL",
	} {
		err := topology.Cluster{Brokers: []string{"a:1", address}}.Validate()
		fails(t, err, "Cluster.Brokers[1]: ", says)
		equal(t, "shows the password", strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestTransportSurvivesAnUnansweredSASLHandshake(t *testing.T) {
	t.Parallel()
	fake, cluster := newFake(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", "secret"))
	fake.ControlKey(int16(kmsg.SASLHandshake), func(kmsg.Request) (kmsg.Response, error, bool) {
		return nil, nil, true // no answer, once
	})
	cluster.SASL = plain.Mechanism{Username: "ann", Password: "secret"}
	transport := cluster.Transport()
	defer transport.CloseIdleConnections()
	transport.DialTimeout, transport.MetadataTTL = 500*time.Millisecond, 500*time.Millisecond
	client := kafka.Client{Addr: kafka.TCP(cluster.Brokers...), Transport: transport}
	eventually(t, "a second connection", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := client.Metadata(ctx, &kafka.MetadataRequest{})
		return err == nil
	})
}
