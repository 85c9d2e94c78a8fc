package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// dial has a Transport of its own open a connection to address, and borrows that connection for good.
// Requests then run on their callers' goroutines, so none can touch a buffer after it has returned.
func (c *Client) dial(ctx context.Context, address string) (*conn, error) {
	life, hangUp := context.WithCancel(c.life)
	handshake, finish := context.WithCancel(life)
	defer finish()
	defer context.AfterFunc(ctx, finish)()
	defer time.AfterFunc(c.limits.request, finish).Stop()

	transport := c.cluster.Transport()
	defer transport.CloseIdleConnections()
	transport.MetadataTopics = []string{} // nil would list every topic in the cluster
	transport.MetadataTTL = time.Hour
	transport.Dial = closingWith(life, transport.Dial)

	request := &loan{life: life, granted: make(chan *conn, 1), finish: finish}
	_, err := transport.RoundTrip(handshake, kafka.TCP(address), request)
	select {
	case cn := <-request.granted:
		cn.close, cn.clientID, cn.patience = hangUp, transport.ClientID, c.limits.request
		return cn, nil
	default:
	}
	switch {
	case handshake.Err() != nil:
		err = fmt.Errorf("no handshake within %v: %w", c.limits.request, os.ErrDeadlineExceeded)
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("the broker hung up during the handshake; unless it is restarting, check the TLS and SASL settings: %w", err)
	}
	hangUp()
	return nil, err
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// closingWith ties each socket to life, since the Transport cannot be made to give up a handshake.
func closingWith(life context.Context, dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if tcp, ok := socket.(*net.TCPConn); ok {
			// Otherwise the kernel would deliver an abandoned request once the network heals, after its successors.
			_ = tcp.SetLinger(0)
		}
		context.AfterFunc(life, func() { _ = socket.Close() })
		return socket, nil
	}
}

// loan is a request that sends nothing. It keeps the Transport's goroutine for the connection
// waiting, and so away from the socket, until the connection's life ends.
type loan struct {
	life     context.Context
	granted  chan *conn
	finish   context.CancelFunc // makes RoundTrip return
	versions map[protocol.ApiKey]int16
}

var _ protocol.RawExchanger = (*loan)(nil)

func (*loan) ApiKey() protocol.ApiKey { return protocol.ApiVersions } //nolint:revive // kafka-go chose the name

func (l *loan) Required(versions map[protocol.ApiKey]int16) bool {
	l.versions = versions
	return true
}

func (l *loan) RawExchange(rw io.ReadWriter) (protocol.Message, error) {
	socket, ok := rw.(net.Conn)
	if !ok {
		return nil, errors.New("this version of kafka-go does not expose its connections")
	}
	l.granted <- newConn(socket, l.versions)
	l.finish()
	<-l.life.Done()
	return nil, net.ErrClosed
}
