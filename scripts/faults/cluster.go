package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/reprise-kafka/reprise/scripts/internal/proxied"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

const (
	brokers = 3
	workers = 3

	// The workers' account. The suite itself is a superuser, on a listener without proxies.
	user, password = "worker", "secret"
)

// cluster is three brokers. Each worker has a listener of its own, behind proxies, so that it can be cut off alone.
type cluster struct{ *proxied.Cluster }

func startCluster(ctx context.Context) (*cluster, error) {
	options := localkafka.Options{Brokers: brokers, Properties: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users=User:ANONYMOUS", "sasl.enabled.mechanisms=PLAIN", "num.network.threads=1",
		"broker.heartbeat.interval.ms=500", "broker.session.timeout.ms=5000", "auto.leader.rebalance.enable=false",
		"log.cleaner.backoff.ms=500", "log.retention.check.interval.ms=1000", "log.initial.task.delay.ms=1000",
	}}
	for w := range workers {
		name := fmt.Sprint("WORKER", w+1)
		options.Listeners = append(options.Listeners, name+":SASL_PLAINTEXT")
		options.Properties = append(options.Properties, fmt.Sprintf(
			`listener.name.%s.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%s="%s";`,
			strings.ToLower(name), user, password))
	}
	started, err := proxied.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	return &cluster{started}, nil
}

// addresses returns where a worker, counted from 1, finds the brokers.
func (c *cluster) addresses(worker int) []string { return c.Addresses(worker - 1) }
