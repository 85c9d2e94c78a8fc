//go:build realkafka

package topology_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
	"github.com/reprise-kafka/reprise/topology"
)

// grant gives the user app these operations on the topics and groups whose names start with prefix.
func (f *fixture) grant(prefix string, operations ...kadm.ACLOperation) {
	f.t.Helper()
	f.createACLs(kadm.NewACLs().Allow("User:app").AllowHosts().Topics(prefix).Groups(prefix).
		ResourcePatternType(kadm.ACLPatternPrefixed).Operations(operations...))
}

func (f *fixture) createACLs(acls *kadm.ACLBuilder) {
	f.t.Helper()
	results, err := f.admin.CreateACLs(f.t.Context(), acls)
	must(f.t, err)
	for _, result := range results {
		must(f.t, result.Err)
	}
	// The broker takes in the controller's log in order, so it has the ACLs once it shows a later topic.
	barrier := *f
	barrier.route.Topic = "barrier-" + rand.Text()
	barrier.create("", 1)
}

func TestACLsOnRealKafka(t *testing.T) {
	t.Parallel()
	brokers := localkafka.New(t, localkafka.Options{
		Listeners: []string{"SECURE:SASL_PLAINTEXT"},
		Properties: []string{
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users=User:ANONYMOUS",
			"sasl.enabled.mechanisms=PLAIN",
			`listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_app="secret";`,
			// Defaults that new topics must not be left with.
			"message.max.bytes=5000000", "log.retention.ms=3600000", "log.retention.bytes=1000000", "auto.create.topics.enable=true",
		},
	})
	root := topology.Cluster{Brokers: brokers.Brokers}
	app := topology.Cluster{Brokers: brokers.Listeners["SECURE"], SASL: plain.Mechanism{Username: "app", Password: "secret"}}
	var none topology.Options
	run := func(topic string, test func(*testing.T, *fixture)) {
		t.Run(topic, func(t *testing.T) {
			f := fixtureOn(t, root, topic)
			f.cluster, f.route.Group = app, topic
			test(t, f)
		})
	}

	run("credentials", func(t *testing.T, f *fixture) {
		f.cluster.SASL = plain.Mechanism{Username: "app", Password: "wrong"}
		_, _, err := f.provision(none)
		fails(t, err, "refused the SASL credentials")
		definite(t, err)

		f.cluster.SASL, err = scram.Mechanism(scram.SHA256, "app", "secret")
		must(t, err)
		_, _, err = f.provision(none)
		fails(t, err, "does not offer this SASL mechanism")
		definite(t, err)
	})

	run("hidden", func(t *testing.T, f *fixture) {
		f.create("", 1)
		_, _, err := f.provision(none)
		fails(t, err, "topic hidden is hidden", "grant Describe")
	})

	run("consumer", func(t *testing.T, f *fixture) {
		f.create("", 2)
		f.grant("consumer", kadm.OpRead)
		_, _, err := f.provision(none)
		fails(t, err, "lacks the Create ACL", "--topic consumer-retry-0 --partitions 2", "--topic consumer.DLT --partitions 2")
		equal(t, "keeps the code", errors.Is(err, kafka.TopicAuthorizationFailed), true)
		equal(t, "nothing is auto-created", f.partitions(".DLT"), 0)

		_, _, err = topology.Provision(t.Context(), root, f.route, none)
		must(t, err)
		_, warnings, err := f.provision(none)
		must(t, err)
		mentions(t, strings.Join(warnings, "\n"), "grant DescribeConfigs", "consumer.DLT may not be written")

		f.grant("consumer", kadm.OpWrite, kadm.OpDescribeConfigs)
		_, warnings, err = f.provision(none)
		must(t, err)
		equal(t, "warnings", warnings, nil)
	})

	run("creator", func(t *testing.T, f *fixture) {
		f.route.Partitions = 2
		f.grant("creator", kadm.OpRead, kadm.OpWrite, kadm.OpCreate)
		_, _, err := f.provision(topology.Options{Strict: true})
		must(t, err)
		must(t, topology.ProvisionMarks(t.Context(), app, f.route))
		f.cluster = root
		equal(t, "created blind, yet right", summary(f.plan()), nil)
	})

	run("retired", func(t *testing.T, f *fixture) {
		f.route.Group, f.route.Partitions = "group", 1
		f.grant("retired", kadm.OpDescribe, kadm.OpWrite, kadm.OpCreate, kadm.OpDescribeConfigs)
		for _, tier := range []string{"-retry-7", "-retry-8", "-retry-9"} {
			f.create(tier, 1)
		}
		for _, name := range []string{"retired-retry-7", "group-retry-7", "retired-retry-8", "group-retry-9"} {
			f.grant(name, kadm.OpRead)
		}
		state, warnings, err := f.provision(none)
		must(t, err)
		equal(t, "consumed", topicsOf(retiredIn(state)), "retired-retry-7")
		equal(t, "warnings", len(warnings), 2)
		mentions(t, strings.Join(warnings, "\n"), "retired-retry-8", "retired-retry-9", "may not read")
	})

	run("engine", func(t *testing.T, f *fixture) {
		f.route.Partitions, f.route.Delays = 1, []time.Duration{time.Millisecond}
		_, _, err := topology.Provision(t.Context(), root, f.route, none)
		must(t, err)
		allow := func() *kadm.ACLBuilder {
			return kadm.NewACLs().Allow("User:app").AllowHosts().ResourcePatternType(kadm.ACLPatternLiteral)
		}
		f.createACLs(allow().Topics("engine", "engine-retry-0").Groups("engine", "engine-retry-0").Operations(kadm.OpRead))
		f.createACLs(allow().Topics("engine-retry-0", "engine.DLT").Operations(kadm.OpWrite))
		producer, err := kgo.NewClient(kgo.SeedBrokers(root.Brokers...))
		must(t, err)
		defer producer.Close()
		must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "engine"}).FirstErr())

		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		done := make(chan error, 1)
		go func() {
			done <- retry.Run(ctx, retry.Config{Cluster: app, Route: f.route, Logger: new(zerolog.Nop())},
				func(context.Context, *retry.Message) error { return errors.New("no") })
		}()
		eventually(t, "a dead letter, with only a consumer's ACLs", func() bool {
			ends, err := f.admin.ListEndOffsets(t.Context(), "engine.DLT")
			return len(done) > 0 || err == nil && ends["engine.DLT"][0].Offset == 1
		})
		stop()
		must(t, <-done)
	})

	run("operator", func(t *testing.T, f *fixture) {
		f.create("", 2)
		f.create("-retry-0", 1)
		f.grant("operator", kadm.OpDescribe, kadm.OpDescribeConfigs)
		plan := f.plan()
		fails(t, plan.Apply(t.Context(), app), "lacks the Create ACL", "lacks the Alter ACL", "lacks the AlterConfigs ACL")

		f.grant("operator", kadm.OpCreate, kadm.OpAlter, kadm.OpAlterConfigs)
		must(t, plan.Apply(t.Context(), app))
		equal(t, "plan afterwards", summary(f.plan()), nil)
		equal(t, "size", f.setting(".DLT", "max.message.bytes"), "5065536")
		equal(t, "retention", f.setting(".DLT", "retention.bytes"), "-1")
	})
}
