package topology

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"
)

const (
	// patience bounds each exported call that uses the cluster, with a margin below the 25 s that they promise.
	patience = 23 * time.Second
	// tryTimeout outlasts a handshake, so that a try ends with the handshake's own error.
	tryTimeout = handshakeTimeout + time.Second
	firstPause = 20 * time.Millisecond
	maxPause   = 500 * time.Millisecond
)

// errNotYet marks a try that went well, but whose result the cluster does not show yet.
var errNotYet = errors.New("still waiting")

// An admin is a short session with a cluster.
type admin struct {
	cluster   Cluster
	transport *kafka.Transport
	client    *kafka.Client
}

// withAdmin runs work for at most patience, then closes every connection, busy or not.
func withAdmin(ctx context.Context, c Cluster, work func(context.Context, *admin) error) error {
	if err := c.Validate(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	transport := c.Transport()
	defer transport.CloseIdleConnections()
	transport.Dial = func(handshake context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(handshake, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
	return work(ctx, &admin{c, transport, &kafka.Client{Addr: kafka.TCP(c.Brokers...), Transport: transport}})
}

// persist repeats try until it succeeds, fails for good, or ctx ends. The error then names the last real cause.
func (a *admin) persist(ctx context.Context, try func(context.Context) error) error {
	var cause error
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		tryCtx, cancel := context.WithTimeout(ctx, tryTimeout)
		err := try(tryCtx)
		cancel()
		if err == nil {
			return nil
		}
		if !expired(ctx) {
			if !transient(err) {
				return a.explain(err)
			}
			cause = err
		}
		if !errors.Is(err, errNotYet) {
			a.transport.CloseIdleConnections() // the only way to drop its cached brokers
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if cause == nil {
				cause = ctx.Err()
			}
			if errors.Is(cause, ctx.Err()) {
				return a.explain(cause)
			}
			return fmt.Errorf("%w (%w)", a.explain(cause), ctx.Err())
		}
	}
}

// expired also covers the moment in which a socket has noticed the deadline and the context has not.
func expired(ctx context.Context) bool {
	deadline, bounded := ctx.Deadline()
	return ctx.Err() != nil || bounded && !time.Now().Before(deadline)
}

// transient reports whether err could go away as brokers come up and agree.
func transient(err error) bool {
	if code, ok := errors.AsType[kafka.Error](err); ok {
		// Too few brokers for the replicas is what a cluster says while it starts.
		return code.Temporary() || code == kafka.BrokerNotAvailable || code == kafka.InvalidReplicationFactor
	}
	_, network := errors.AsType[net.Error](err)
	return errors.Is(err, errNotYet) || !tlsRefused(err) && (network || hungUp(err))
}

func tlsRefused(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	op, ok := errors.AsType[*net.OpError](err)
	return untrusted || notTLS || ok && op.Op == "remote error" // how crypto/tls reports the peer's alert
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

// explain puts the likely cause of a connection's failure, and what to check, before the error.
func (a *admin) explain(err error) error {
	at := strings.Join(a.cluster.Brokers, ", ")
	_, fromBroker := errors.AsType[kafka.Error](err)
	_, network := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		return fmt.Errorf("the Kafka cluster at %s refused the SASL credentials: %w", at, err)
	case errors.Is(err, kafka.UnsupportedSASLMechanism), errors.Is(err, kafka.IllegalSASLState):
		return fmt.Errorf("the Kafka listener at %s does not offer this SASL mechanism; check the mechanism and the port: %w", at, err)
	case fromBroker:
		return err
	case tlsRefused(err):
		return fmt.Errorf("TLS with the Kafka cluster at %s failed; check the CA, the client certificate and the port: %w", at, err)
	case hungUp(err):
		return fmt.Errorf("the Kafka cluster at %s closed the connection; check that TLS and SASL match its listener: %w", at, err)
	case network:
		return fmt.Errorf("the Kafka cluster at %s is unreachable; check that it is up, at that address and the ones it advertises: %w", at, err)
	}
	return err
}

func denied(err error) bool {
	return errors.Is(err, kafka.TopicAuthorizationFailed) || errors.Is(err, kafka.ClusterAuthorizationFailed)
}
