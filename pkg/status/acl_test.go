//go:build realkafka

package status_test

import (
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/pkg/status"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
	"github.com/reprise-kafka/reprise/topology"
)

func TestAnOperatorNeedNotReadTheMainTopic(t *testing.T) {
	t.Parallel()
	brokers := localkafka.New(t, localkafka.Options{
		Listeners: []string{"SECURE:SASL_PLAINTEXT"},
		Properties: []string{
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users=User:ANONYMOUS",
			"sasl.enabled.mechanisms=PLAIN",
			`listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_ana="secret";`,
		},
	})
	f := fixtureOn(t, retrytest.BrokerAt(t, brokers.Brokers...), 1)
	f.Produce(f.route.Topic, kafka.Message{}, kafka.Message{})
	f.Produce(f.tier.Topic, retryDue(f.route.Group, f.ago(time.Hour)))
	readAs := func(password string) (status.Report, error) {
		cluster := topology.Cluster{Brokers: brokers.Listeners["SECURE"], SASL: plain.Mechanism{Username: "ana", Password: password}}
		reader, err := status.New(cluster, f.route)
		f.check(err)
		defer reader.Close()
		return reader.Read(t.Context())
	}
	for password, want := range map[string]string{"wrong": "SASL", "secret": "Authorization"} {
		if _, err := readAs(password); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		} else {
			t.Log(err)
		}
	}

	for operation, acls := range map[kadm.ACLOperation]*kadm.ACLBuilder{
		kadm.OpDescribe: kadm.NewACLs().Topics(f.route.Topic).Groups(f.route.Group),
		kadm.OpRead:     kadm.NewACLs().Topics(f.route.Topic+"-", f.route.Topic+"."),
	} {
		_, err := f.admin.CreateACLs(t.Context(), acls.Allow("User:ana").AllowHosts().ResourcePatternType(kadm.ACLPatternPrefixed).Operations(operation))
		f.check(err)
	}
	f.Topic("barrier", 1) // the broker has the ACLs once it shows a later topic
	report, err := readAs("secret")
	f.check(err)
	equal(t, "main backlog", report.Stages[0].Backlog, 2)
	sameTime(t, "main age", report.Stages[0].Oldest, time.Time{})
	sameTime(t, "next due", report.Stages[1].NextDue, f.ago(time.Hour))
}
