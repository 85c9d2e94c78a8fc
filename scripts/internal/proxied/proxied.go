// Package proxied runs real Kafka with Toxiproxy in front of its brokers.
package proxied

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"

	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

// Cluster has each of its extra listeners behind proxies, which run in this process. Brokers bypasses them.
type Cluster struct {
	*localkafka.Cluster
	Proxies [][]*toxiproxy.Proxy // in the order of Options.Listeners, then by broker
}

// Start is localkafka.Start with a proxy for each of o.Listeners on each broker.
func Start(ctx context.Context, o localkafka.Options) (*Cluster, error) {
	brokers := cmp.Or(o.Brokers, 1)
	first, err := localkafka.FreePorts(ctx, len(o.Listeners)*brokers)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Proxies: make([][]*toxiproxy.Proxy, len(o.Listeners))}
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	for i, listener := range o.Listeners {
		name, _, _ := strings.Cut(listener, ":")
		port := first + i*brokers
		o.Advertise = append(o.Advertise, fmt.Sprint(name, ":", port))
		for b := range brokers {
			c.Proxies[i] = append(c.Proxies[i], toxiproxy.NewProxy(server, name, fmt.Sprint("127.0.0.1:", port+b), ""))
		}
	}
	if c.Cluster, err = localkafka.Start(ctx, o); err != nil {
		return nil, err
	}
	for _, proxies := range c.Proxies {
		for b, p := range proxies {
			p.Upstream = c.Listeners[p.Name][b]
			if err := p.Start(); err != nil {
				return nil, errors.Join(err, c.Close())
			}
		}
	}
	return c, nil
}

// Addresses returns the proxies' addresses for a listener, counted from 0.
func (c *Cluster) Addresses(listener int) []string {
	var addresses []string
	for _, p := range c.Proxies[listener] {
		addresses = append(addresses, p.Listen)
	}
	return addresses
}

// Close stops the proxies and the brokers.
func (c *Cluster) Close() error {
	for _, proxies := range c.Proxies {
		for _, p := range proxies {
			p.Stop()
		}
	}
	return c.Cluster.Close()
}

// Poison adds a toxic of a registered kind to the "upstream" or "downstream" of every connection through the proxies.
func Poison(proxies []*toxiproxy.Proxy, stream, kind string, toxic toxics.Toxic) error {
	text, err := json.Marshal(toxics.ToxicWrapper{Toxic: toxic, Type: kind, Stream: stream, Toxicity: 1})
	if err != nil {
		return err
	}
	for _, p := range proxies {
		if _, err := p.Toxics.AddToxicJson(bytes.NewReader(text)); err != nil {
			return err
		}
	}
	return nil
}
