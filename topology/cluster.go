package topology

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
)

const (
	// dialTimeout bounds one address, so that a silent bootstrap broker leaves time for the next.
	dialTimeout = 4 * time.Second
	// handshakeTimeout bounds a new connection as a whole: dialling, TLS, version negotiation and SASL.
	handshakeTimeout = 10 * time.Second
)

// Cluster says how to reach Kafka.
type Cluster struct {
	Brokers  []string       // bootstrap addresses, each host:port; required
	TLS      *tls.Config    // nil means plaintext
	SASL     sasl.Mechanism // nil means no authentication
	ClientID string         // shown in the broker's logs and quotas; "" means "reprise"
}

// Validate reports every problem as a [*FieldError], without using the network.
func (c Cluster) Validate() error {
	var p problems
	if len(c.Brokers) == 0 {
		p.add("Cluster.Brokers", "is required: give at least one address, such as localhost:9092")
	}
	for i, address := range c.Brokers {
		if problem := addressProblem(address); problem != "" {
			p.add(element("Cluster.Brokers", i), "%s", problem)
		}
	}
	if len(c.ClientID) > maxNameLength {
		p.add("Cluster.ClientID", "is %d bytes long; use at most %d", len(c.ClientID), maxNameLength)
	}
	return p.err()
}

func addressProblem(address string) string {
	quoted := strconv.Quote(address)
	switch {
	case strings.Contains(address, "@"): // not echoed: it may hold a password
		return "must be host:port alone; credentials belong in the SASL settings"
	case strings.Contains(address, "://"):
		return quoted + " has a scheme; write host:port alone, and set TLS and SASL separately"
	case strings.Contains(address, ","):
		return quoted + " holds several addresses; give each as its own list item"
	case strings.ContainsFunc(address, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }):
		return quoted + " holds a space or an invisible character; remove it"
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" {
		return quoted + " is not host:port, such as localhost:9092"
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return quoted + " needs a port from 1 to 65535"
	}
	return ""
}

// Transport returns a new connection pool for the cluster, which the caller closes with CloseIdleConnections.
// A caller that wraps its Dial must pass the context on: it is what ends a SASL exchange that gets no answer.
func (c Cluster) Transport() *kafka.Transport {
	return &kafka.Transport{
		Dial:        dial,
		DialTimeout: handshakeTimeout,
		ClientID:    cmp.Or(c.ClientID, "reprise"),
		TLS:         c.TLS,
		SASL:        c.SASL,
	}
}

// dial closes a connection whose handshake outlasts ctx. kafka-go clears the socket's deadline before SASL, so one
// unanswered exchange would otherwise block its Transport for good. It cancels ctx once the handshake is over.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			_ = conn.Close()
		}
	})
	return conn, nil
}
