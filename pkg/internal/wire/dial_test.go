package wire_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

func TestTLSAndSASL(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // for its certificate, which is valid for 127.0.0.1
	donor.Close()
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	f := newFake(t, 1, kfake.TLS(&tls.Config{Certificates: donor.TLS.Certificates}),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "ann", "secret"))
	c := connect(t, topology.Cluster{
		Brokers: f.ListenAddrs(), TLS: &tls.Config{RootCAs: roots}, SASL: must(scram.Mechanism(scram.SHA256, "ann", "secret"))(t),
	})
	write(t, c, orders, 0, string(make([]byte, 300_000)))
	if got := must(poll(t.Context(), c, 0))(t); len(got.Data) < 300_000 {
		t.Fatalf("got %d bytes", len(got.Data))
	}
	c.Close()
	eventually(t, "no connection", func() bool { return len(f.open()) == 0 })
}

func withPassword(t *testing.T, password string) (*fake, *wire.Client) {
	f := newFake(t, 1, kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", "secret"))
	return f, connect(t, topology.Cluster{Brokers: f.ListenAddrs(), SASL: plain.Mechanism{Username: "ann", Password: password}})
}

func TestWrongPasswordIsNamed(t *testing.T) {
	t.Parallel()
	f, c := withPassword(t, "guess")
	if _, err := c.Metadata(t.Context()); err == nil || !strings.Contains(err.Error(), "SASL") {
		t.Fatalf("from a broker that only hangs up: got %v", err)
	}
	f.ControlKey(kmsg.SASLAuthenticate.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		res, _ := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		res.ErrorCode = int16(kafka.SASLAuthenticationFailed)
		return res, nil, true
	})
	if _, err := c.Metadata(t.Context()); !errors.Is(err, kafka.SASLAuthenticationFailed) {
		t.Fatalf("got %v", err)
	}
}

func TestUnansweredSASLHandshakeDoesNotWedge(t *testing.T) {
	t.Parallel()
	f, c := withPassword(t, "secret")
	c.With(wire.Limits{Request: 2 * time.Second})
	f.ControlKey(kmsg.SASLHandshake.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, nil, true })
	if _, err := c.Metadata(t.Context()); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v, want a timeout", err)
	}
	eventually(t, "the stalled connection closed", func() bool { return len(f.open()) == 0 })
	must(c.Metadata(t.Context()))(t)
}
