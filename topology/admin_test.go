package topology_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/topology"
)

// newFake starts a broker with the topic orders, for tests that need faults or special listeners.
func newFake(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, topology.Cluster) {
	t.Helper()
	fake, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(2, "orders"))...)
	must(t, err)
	t.Cleanup(fake.Close)
	return fake, topology.Cluster{Brokers: fake.ListenAddrs()}
}

// definite fails the test if err came from running out of time.
func definite(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a final answer was waited out: %v", err)
	}
}

// gate is a listener that hangs up while shut is set, and counts connections.
type gate struct {
	net.Listener
	shut          atomic.Bool
	refused, open atomic.Int32
}

func (g *gate) option() kfake.Opt {
	return kfake.ListenFn(func(network, address string) (_ net.Listener, err error) {
		g.Listener, err = new(net.ListenConfig).Listen(context.Background(), network, address)
		return g, err
	})
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if !g.shut.Load() {
			g.open.Add(1)
			return &watchedConn{conn, sync.OnceFunc(func() { g.open.Add(-1) })}, nil
		}
		_ = conn.Close()
		g.refused.Add(1)
	}
}

type watchedConn struct {
	net.Conn
	ended func()
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.ended()
	}
	return n, err
}

func (c *watchedConn) Close() error {
	c.ended()
	return c.Conn.Close()
}

func TestProvisionWaitsForABrokerAndClosesItsConnections(t *testing.T) {
	t.Parallel()
	var g gate
	g.shut.Store(true)
	_, cluster := newFake(t, g.option())
	done := make(chan error, 1)
	go func() {
		_, _, err := topology.Provision(t.Context(), cluster, orders(), topology.Options{})
		done <- err
	}()
	eventually(t, "a few tries", func() bool { return g.refused.Load() > 5 })
	g.shut.Store(false)
	must(t, <-done)
	eventually(t, "the connections to close", func() bool { return g.open.Load() == 0 })
}

func TestGivingUpNamesTheCause(t *testing.T) {
	t.Parallel()
	var g gate
	g.shut.Store(true)
	_, cluster := newFake(t, g.option())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() {
		_, err := topology.Inspect(ctx, cluster, orders())
		done <- err
	}()
	eventually(t, "a few tries", func() bool { return g.refused.Load() > 5 })
	cancel()
	err := <-done
	fails(t, err, cluster.Brokers[0], "TLS and SASL")
	equal(t, "is the context's error", errors.Is(err, context.Canceled), true)
}

func TestASilentBrokerIsUnreachable(t *testing.T) {
	t.Parallel()
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = topology.Inspect(ctx, topology.Cluster{Brokers: []string{silent.Addr().String()}}, orders())
	fails(t, err, silent.Addr().String(), "unreachable")
}

func TestRefusedCredentialsAreFinal(t *testing.T) {
	t.Parallel()
	fake, cluster := newFake(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", "right"))
	cluster.SASL = plain.Mechanism{Username: "ann", Password: "right"}
	_, err := topology.Inspect(t.Context(), cluster, orders())
	must(t, err)

	fake.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode = 58 // as Kafka answers; kfake only hangs up
		return response, nil, true
	})
	cluster.SASL = plain.Mechanism{Username: "ann", Password: "hunter2"}
	_, err = topology.Inspect(t.Context(), cluster, orders())
	fails(t, err, "refused the SASL credentials")
	definite(t, err)
	equal(t, "shows the password", strings.Contains(err.Error(), "hunter2"), false)
}

func TestAnUntrustedCertificateIsFinal(t *testing.T) {
	t.Parallel()
	web := httptest.NewTLSServer(nil) // for its certificate
	web.Close()
	_, cluster := newFake(t, kfake.TLS(&tls.Config{Certificates: web.TLS.Certificates, MinVersion: tls.VersionTLS12}))
	cluster.TLS = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	_, err := topology.Inspect(t.Context(), cluster, orders())
	fails(t, err, "check the CA", "x509")
	definite(t, err)

	cluster.TLS = cluster.TLS.Clone()
	cluster.TLS.RootCAs = x509.NewCertPool()
	cluster.TLS.RootCAs.AddCert(web.Certificate())
	_, err = topology.Inspect(t.Context(), cluster, orders())
	must(t, err)
}

func TestProvisionWaitsForLeaders(t *testing.T) {
	t.Parallel()
	fake, cluster := newFake(t)
	var leaderless atomic.Int32
	fake.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		asked := request.(*kmsg.MetadataRequest).Topics
		if len(asked) != 1 || leaderless.Load() == 3 {
			return nil, nil, false
		}
		leaderless.Add(1)
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Topics = []kmsg.MetadataResponseTopic{{
			Topic: asked[0].Topic, Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: -1, Replicas: []int32{0}}},
		}}
		return response, nil, true
	})
	fake.ControlKey(int16(kmsg.DescribeConfigs), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return request.ResponseKind(), nil, true
	})
	must(t, topology.ProvisionMarks(t.Context(), cluster, orders()))
	equal(t, "answers without a leader", leaderless.Load(), 3)
}
