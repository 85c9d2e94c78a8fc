// Package wire sends requests to chosen Kafka brokers.
//
// kafka.Transport opens every connection: it dials, speaks TLS and SASL and negotiates versions.
// Routing, pooling and the fetch and produce formats are done here, because the Transport routes by
// a cache that it refreshes only on a timer, cannot interrupt a request, ignores quotas, and drops
// what a consumer needs from a fetch response.
//
// Errors that a broker reports are kafka.Error values; test for them with errors.Is.
package wire

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise-kafka/reprise/topology"
)

// ErrClosed is the error of every call that Close interrupts or precedes.
var ErrClosed = errors.New("the Kafka client is closed")

// limits are the client's waiting times.
type limits struct {
	request  time.Duration // for a handshake or an answer, beyond the wait that the request asks for
	idle     time.Duration // until an unused connection is closed
	hedge    time.Duration // until a question that any broker can answer also goes to the next
	failover time.Duration // spent following a leader or coordinator that has moved
}

// Client is safe for concurrent use. It holds one connection for each request in flight, keeps them
// for a minute afterwards, and sends nothing unasked.
type Client struct {
	hasTopicIDs atomic.Bool

	cluster topology.Cluster
	limits  limits
	life    context.Context // ends at Close
	end     context.CancelFunc
	seeds   []*broker

	mu             sync.RWMutex
	nodes          map[int32]*broker
	topics         map[string]Topic
	watched        map[string]time.Time // topics that Recent refreshes together, and when each was last asked for
	favourite      *broker              // asked first when any broker will do
	favouriteSince time.Time
	nextRefresh    *refresh // gathers callers while another refresh is in flight
	watchRefresh   *refresh // the unfinished one, if any, that covers the watched topics
	refreshing     bool
}

// New returns a client that connects on first use.
func New(cluster topology.Cluster) *Client {
	c := &Client{
		cluster: cluster,
		limits:  limits{request: 10 * time.Second, idle: time.Minute, hedge: time.Second, failover: 20 * time.Second},
		nodes:   map[int32]*broker{},
		topics:  map[string]Topic{},
		watched: map[string]time.Time{},
	}
	c.life, c.end = context.WithCancel(context.Background())
	for _, address := range cluster.Brokers {
		c.seeds = append(c.seeds, &broker{client: c, address: address})
	}
	return c
}

// Close ends every request in flight and every connection. It may be called more than once.
func (c *Client) Close() { c.end() }

// interrupted returns the reason to stop work under ctx, or nil.
func (c *Client) interrupted(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.life.Err() != nil {
		return ErrClosed
	}
	return nil
}

// sleep waits for d, unless it is interrupted.
func (c *Client) sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	case <-c.life.Done():
	}
	return c.interrupted(ctx)
}
