package retry_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

func quiet() *zerolog.Logger { return new(zerolog.Nop()) }

// startupError returns the text of the error with which Run must end within its 30 seconds.
func startupError(t *testing.T, cfg retry.Config) string {
	t.Helper()
	cfg.Logger = quiet()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	err := retry.Run(ctx, cfg, succeed)
	if err == nil {
		t.Fatal("Run had not failed after 30 seconds")
	}
	return err.Error()
}

func configFor(brokers ...string) retry.Config {
	return retry.Config{Cluster: topology.Cluster{Brokers: brokers}, Route: topology.Route{Topic: "orders", Group: "billing"}}
}

func TestAnInvalidConfigReportsEveryProblemByField(t *testing.T) {
	t.Parallel()
	err := retry.Run(t.Context(), retry.Config{
		Route:       topology.Route{Topic: "no spaces", Delays: []time.Duration{time.Second, -1}},
		Concurrency: -1, Order: 99, Timeout: 30, Drain: -time.Second, MemoryBytes: 64, Batch: retry.Batch{Size: 10},
	}, nil)

	_, typed := errors.AsType[*topology.FieldError](err)
	equal(t, "is a FieldError", typed, true)
	fields := map[string]bool{}
	for line := range strings.Lines(err.Error()) {
		field, _, _ := strings.Cut(line, ": ")
		fields[field] = true
	}
	for field := range strings.FieldsSeq(
		"Cluster.Brokers Route.Topic Route.Group Route.Delays[1] Concurrency Order Timeout Drain MemoryBytes Batch Handler") {
		equal(t, "names "+field, fields[field], true)
	}
}

// silentBroker returns the address of a listener that never answers.
func silentBroker(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestAnUnreachableClusterEndsStartup(t *testing.T) {
	t.Parallel()
	address := silentBroker(t)
	contains(t, startupError(t, configFor(address)), address, "unreachable")
}

func TestRefusedCredentialsEndStartup(t *testing.T) {
	t.Parallel()
	fake := newFake(t, kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "app", "right"))
	fake.ControlKey(int16(kmsg.SASLAuthenticate), func(req kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		refusal := req.ResponseKind().(*kmsg.SASLAuthenticateResponse) // as Kafka does; kfake only hangs up
		refusal.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return refusal, nil, true
	})
	cfg := configFor(fake.ListenAddrs()...)
	cfg.Cluster.SASL = plain.Mechanism{Username: "app", Password: "hunter2"}
	text := startupError(t, cfg)
	contains(t, text, "refused the SASL credentials")
	equal(t, "quotes the password", strings.Contains(text, "hunter2"), false)
}

func TestAForbiddenGroupEndsStartup(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	group := r.cfg.Route.Tiers()[0].Group
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Group: group, Err: kerr.GroupAuthorizationFailed, Count: -1})
	contains(t, startupError(t, r.cfg), "allow this principal to read group "+group)
}

func TestRunReturnsNilIfItsContextEndsDuringStartup(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), soon)
	defer cancel()
	must(t, retry.Run(ctx, configFor(silentBroker(t)), succeed))
}
