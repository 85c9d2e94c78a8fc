//go:build realkafka

package spring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	patience   = time.Minute // how long any one wait lasts before it fails the test
	partitions = 4
	always     = 9 // failures: more than any route has attempts
)

// The classes in Listeners.java.
const (
	defaultNames = "DefaultNames"
	indexNames   = "IndexNames"
	oneGroup     = "OneGroup"
	blocking     = "Blocking"
)

// rig is a provisioned route, and the settings with which Spring and reprise run it alike.
type rig struct {
	*retrytest.Broker
	t         *testing.T
	cfg       retry.Config
	client    *kgo.Client
	listener  string
	assignors string // Spring's; the Java client's default is range, then cooperative-sticky
	instances []*instance
}

func newRig(t *testing.T, listener string) *rig {
	t.Helper()
	r := &rig{Broker: retrytest.NewBroker(t), t: t, listener: listener, assignors: "Range,Cooperative"}
	route := topology.Route{
		Topic: r.Topic("orders", partitions), Group: r.Unique("billing"),
		Delays: topology.Exponential(500*time.Millisecond, 2, 0, 2), Names: topology.SpringNames(),
	}
	switch listener {
	case indexNames:
		route.Names = topology.Names{}
	case blocking:
		route.Delays, route.Attempts, route.InPlace = nil, 1, topology.Fixed(10*time.Millisecond, 1)
	}
	r.cfg = retry.Config{Cluster: r.Cluster(), Route: route, RecovererHeaders: listener == blocking}
	_, _, err := topology.Provision(t.Context(), r.cfg.Cluster, route, topology.Options{})
	must(t, err)
	r.client, err = kgo.NewClient(kgo.SeedBrokers(r.cfg.Cluster.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	t.Cleanup(r.client.Close)
	return r
}

func (r *rig) main() topology.Stage      { return r.cfg.Route.Main() }
func (r *rig) tier(i int) topology.Stage { return r.cfg.Route.Tiers()[i] }
func (r *rig) dlt() topology.Stage       { return r.cfg.Route.DeadLetter("") }

// stages returns the main topic and the retry topics that Spring has.
func (r *rig) stages() []topology.Stage {
	if r.listener == blocking {
		return []topology.Stage{r.main()}
	}
	return append([]topology.Stage{r.main()}, r.cfg.Route.Tiers()...)
}

// order returns a record whose first attempts fail, on either side.
func order(key string, failures int) kafka.Message {
	return kafka.Message{Key: []byte(key), Value: []byte(strconv.Itoa(failures))}
}

// call is one call of a handler or listener.
type call struct {
	key, topic string
	attempt    int
	at         time.Time
	message    *retry.Message // nil in Spring
}

// instance is a running copy of the application, on Spring or on reprise. Its name is its client ID.
type instance struct {
	name  string
	calls func() []call
	stop  func()
}

// startSpring consumes these stages until the test ends.
func (r *rig) startSpring(stages ...topology.Stage) *instance {
	r.t.Helper()
	name := r.Unique("spring")
	var topics []string
	for _, s := range stages {
		topics = append(topics, s.Topic)
	}
	jvm.command(r.t, "start", name, fmt.Sprintf("listener=%s brokers=%s topic=%s group=%s assignors=%s consume=%s", r.listener,
		strings.Join(r.cfg.Cluster.Brokers, ","), r.cfg.Route.Topic, r.cfg.Route.Group, r.assignors, strings.Join(topics, ",")))
	return r.add(name, func() { jvm.command(r.t, "stop", name, "") }, func() (calls []call) {
		for _, c := range jvm.heard(name, "call") {
			attempt, at := number(r.t, c.Get("attempt")), number(r.t, c.Get("at"))
			calls = append(calls, call{key: c.Get("key"), topic: c.Get("topic"), attempt: int(attempt), at: time.UnixMilli(at)})
		}
		return calls
	})
}

// startReprise runs the rig's Config until the test ends.
func (r *rig) startReprise(stages retry.Stages, middleware ...retry.Middleware) *instance {
	r.t.Helper()
	cfg := r.cfg
	cfg.Stages, cfg.Cluster.ClientID = stages, r.Unique("reprise")
	cfg.Logger = new(zerolog.Nop())
	var mu sync.Mutex
	var calls []call
	bill := func(_ context.Context, m *retry.Message) error {
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, call{string(m.Key), m.Position().Topic, m.Attempt(), time.Now(), m})
		failures, err := strconv.Atoi(string(m.Value))
		if m.Attempt() <= failures {
			return errors.New("declined by reprise")
		}
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := retry.Run(ctx, cfg, retry.Chain(bill, middleware...)); err != nil {
			r.t.Error(err)
		}
	})
	return r.add(cfg.Cluster.ClientID, func() { cancel(); running.Wait() }, func() []call {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(calls)
	})
}

func (r *rig) add(name string, stop func(), calls func() []call) *instance {
	i := &instance{name: name, calls: calls, stop: sync.OnceFunc(stop)}
	r.instances = append(r.instances, i)
	r.t.Cleanup(i.stop)
	return i
}

// calls returns those of every instance, oldest first.
func (r *rig) calls() (calls []call) {
	for _, i := range r.instances {
		calls = append(calls, i.calls()...)
	}
	slices.SortStableFunc(calls, func(a, b call) int { return a.at.Compare(b.at) })
	return calls
}

func (r *rig) awaitCalls(n int) []call {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(n, " calls"), func() bool { return len(r.calls()) >= n })
	return r.calls()
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

func number(t *testing.T, text string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(text, 10, 64)
	must(t, err)
	return n
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
