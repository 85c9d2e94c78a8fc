package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

// routesConfig writes a config for broker, with these flow-style routes.
func routesConfig(t *testing.T, broker *retrytest.Broker, routes ...string) string {
	t.Helper()
	brokers := strings.Join(broker.Cluster().Brokers, ",")
	return writeConfig(t, fmt.Sprintf("brokers: %q\ntelemetry: {listen: off}\nroutes: [{%s}]", brokers, strings.Join(routes, "}, {")))
}

func TestPlanFlagsDriftAndApplyMendsWhatItMay(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("orders", 3)
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(broker.Cluster().Brokers...))
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	for suffix, settings := range map[string]map[string]*string{
		"-retry-0": {"retention.ms": new("60000"), "max.message.bytes": new("1000")},
		"-retry-1": {"cleanup.policy": new("compact")},
	} {
		if _, err := admin.CreateTopic(t.Context(), 1, -1, settings, topic+suffix); err != nil {
			t.Fatal(err)
		}
		broker.Await(topic+suffix, 0)
	}
	path := routesConfig(t, broker, "topic: "+topic+", group: g, delays: [1h, 2h]")

	reprise(t, "plan", "-c", path).expect(t, 2,
		"+ create "+topic+".DLT", "~ grow "+topic+"-retry-0 to 3", "-retry-0 to retention.ms=", "-retry-0 to max.message.bytes=",
		"! "+topic+"-retry-1", "cleanup.policy=delete")
	reprise(t, "apply", "-c", path, "--yes").expect(t, 1, "Applied", "marked !")

	r := reprise(t, "plan", "-c", path, "-o", "json")
	var plan clusterPlan
	if err := json.Unmarshal([]byte(r.stdout), &plan); err != nil {
		t.Fatal(err)
	}
	if changes, _, refusals := plan.count(); r.code != 2 || plan.Clean || changes != 0 || refusals != 1 {
		t.Errorf("after apply: %+v", r)
	}
}

func TestAClusterThatCannotBeReadIsAnErrorAndNotDrift(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	address := untrusted.Listener.Addr().String()
	for _, verb := range []string{"plan", "apply"} {
		reprise(t, verb, "-c", writeConfig(t, smallestConfig+"\n  tls: {}"), "--brokers", address).expect(t, 1, address, "certificate")
	}
}
