package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

const (
	brokers = 3
	workers = 3

	// The workers' account. The suite itself is a superuser, on a listener without proxies.
	user, password = "worker", "secret"
)

// cluster is three brokers. Each worker has a listener of its own, behind proxies, so that it can be cut off alone.
type cluster struct {
	*localkafka.Cluster
	proxies [workers][]*toxiproxy.Proxy // by worker, then by broker
}

func startCluster(ctx context.Context) (*cluster, error) {
	first, err := localkafka.FreePorts(ctx, workers*brokers)
	if err != nil {
		return nil, err
	}
	options := localkafka.Options{Brokers: brokers, Properties: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users=User:ANONYMOUS", "sasl.enabled.mechanisms=PLAIN", "num.network.threads=1",
		"broker.heartbeat.interval.ms=500", "broker.session.timeout.ms=5000", "auto.leader.rebalance.enable=false",
		"log.cleaner.backoff.ms=500", "log.retention.check.interval.ms=1000", "log.initial.task.delay.ms=1000",
	}}
	c := &cluster{}
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	listener := func(worker int) string { return fmt.Sprint("WORKER", worker+1) }
	for w := range workers {
		name, port := listener(w), first+w*brokers
		options.Listeners = append(options.Listeners, name+":SASL_PLAINTEXT")
		options.Advertise = append(options.Advertise, fmt.Sprint(name, ":", port))
		options.Properties = append(options.Properties, fmt.Sprintf(
			`listener.name.%s.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%s="%s";`,
			strings.ToLower(name), user, password))
		for b := range brokers {
			c.proxies[w] = append(c.proxies[w], toxiproxy.NewProxy(server, name, fmt.Sprint("127.0.0.1:", port+b), ""))
		}
	}
	if c.Cluster, err = localkafka.Start(ctx, options); err != nil {
		return nil, err
	}
	for w, proxies := range c.proxies {
		for b, p := range proxies {
			p.Upstream = c.Listeners[listener(w)][b]
			if err := p.Start(); err != nil {
				return nil, errors.Join(err, c.close())
			}
		}
	}
	return c, nil
}

// addresses returns where a worker, counted from 1, finds the brokers.
func (c *cluster) addresses(worker int) []string {
	var addresses []string
	for _, p := range c.proxies[worker-1] {
		addresses = append(addresses, p.Listen)
	}
	return addresses
}

func (c *cluster) close() error {
	for _, proxies := range c.proxies {
		for _, p := range proxies {
			p.Stop()
		}
	}
	return c.Close()
}
