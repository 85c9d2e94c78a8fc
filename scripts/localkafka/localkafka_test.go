//go:build realkafka

package localkafka_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

func TestAnExtraListenerServesTheSameDataAfterAKill(t *testing.T) {
	t.Parallel()
	cluster := localkafka.New(t, localkafka.Options{
		Listeners: []string{"SECURE:SASL_PLAINTEXT"},
		Properties: []string{
			"sasl.enabled.mechanisms=PLAIN",
			`listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="secret";`,
		},
	})
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(cluster.Listeners["SECURE"]...), kgo.SASL(plain.Auth{User: "ann", Pass: "secret"}.AsMechanism()))
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	if _, err := admin.CreateTopic(ctx, 1, 1, nil, "orders"); err != nil {
		t.Fatal(err)
	}

	if err := cluster.Kill(1); err != nil {
		t.Fatal(err)
	}
	if conn, err := new(net.Dialer).DialContext(ctx, "tcp", cluster.Brokers[0]); err == nil {
		_ = conn.Close()
		t.Fatal("the killed broker accepts connections")
	}
	if err := cluster.Restart(1); err != nil {
		t.Fatal(err)
	}

	if topics, err := admin.ListTopics(ctx); err != nil || !topics.Has("orders") {
		t.Errorf("after the restart: topics %v, error %v", topics.Names(), err)
	}
}
