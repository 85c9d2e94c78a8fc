package retry_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	patience = time.Minute           // how long any one wait lasts before it fails the test
	soon     = 50 * time.Millisecond // a delay that a test sits out
	never    = time.Hour             // and one that it does not
)

var errBoom = errors.New("boom")

// TestMain runs more tests at once than there are cores, since they mostly wait. The -parallel flag still decides.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// rig is a main topic on a broker, and the Config of a route over it. Change cfg before start.
type rig struct {
	*retrytest.Broker
	t      *testing.T
	topic  string
	cfg    retry.Config
	client *kgo.Client
	admin  *kadm.Client
}

// newRig creates a main topic. With no delays, the route has one tier that waits for soon.
func newRig(t *testing.T, partitions int, delays ...time.Duration) *rig {
	t.Helper()
	return rigOn(t, retrytest.NewBroker(t), partitions, delays...)
}

func rigOn(t *testing.T, b *retrytest.Broker, partitions int, delays ...time.Duration) *rig {
	t.Helper()
	if len(delays) == 0 {
		delays = []time.Duration{soon}
	}
	r := &rig{Broker: b, t: t, topic: b.Topic("orders", partitions)}
	r.cfg = retry.Config{Cluster: b.Cluster(), Route: topology.Route{Topic: r.topic, Group: b.Unique("billing"), Delays: delays}}
	r.client = r.dial()
	r.admin = kadm.NewClient(r.client)
	return r
}

// dial returns an independent client, which writes each record to the partition that it names.
func (r *rig) dial(opts ...kgo.Opt) *kgo.Client {
	r.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(r.cfg.Cluster.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(20 * time.Millisecond), kgo.DisableClientMetrics(),
		kgo.RetryBackoffFn(func(int) time.Duration { return soon }),
	}, opts...)...)
	must(r.t, err)
	r.t.Cleanup(client.Close)
	return client
}

func (r *rig) tier(i int) string { return r.cfg.Route.Tiers()[i].Topic }
func (r *rig) dlt() string       { return r.cfg.Route.DeadLetter("").Topic }

// send produces to the main topic.
func (r *rig) send(msgs ...kafka.Message) {
	r.t.Helper()
	r.Produce(r.topic, msgs...)
}

// committed returns a stage's committed offset, or -1.
func (r *rig) committed(s topology.Stage, partition int) int64 {
	offsets, _ := r.admin.FetchOffsets(r.t.Context(), s.Group) // after an error it is empty
	if o, ok := offsets.Lookup(s.Topic, int32(partition)); ok && o.Err == nil {
		return o.At
	}
	return -1
}

func (r *rig) awaitCommit(s topology.Stage, partition int, offset int64) {
	r.t.Helper()
	eventually(r.t, fmt.Sprintf("a commit of %s-%d@%d", s.Topic, partition, offset), func() bool {
		return r.committed(s, partition) == offset
	})
}

// msg returns a record for partition 0. An empty key is null.
func msg(key, value string) kafka.Message { return msgOn(0, key, value) }

func msgOn(partition int, key, value string) kafka.Message {
	m := kafka.Message{Partition: partition, Value: []byte(value)}
	if key != "" {
		m.Key = []byte(key)
	}
	return m
}

func succeed(context.Context, *retry.Message) error { return nil }
func fail(context.Context, *retry.Message) error    { return errBoom }

// call is one call of a handler.
type call struct {
	*retry.Message
	began, ended time.Time // ended is zero while it runs
}

// process is a running consumer, and what it has done so far.
type process struct {
	*retry.Consumer
	t      *testing.T
	cancel context.CancelFunc // begins the shutdown
	done   chan struct{}      // Run has returned err
	err    error

	mu       sync.Mutex
	called   []call
	emitted  []retry.Event
	logLines bytes.Buffer
}

// start runs h under the rig's Config until the test ends, and records its calls, events and logs. It does not wait.
func (r *rig) start(h retry.Handler) *process {
	r.t.Helper()
	return r.launch(func(cfg retry.Config, p *process) (*retry.Consumer, error) { return retry.New(cfg, p.record(h)) })
}

// startBare is start with only the logs recorded. Recording slows a handler, and OnEvent changes how often commits run.
func (r *rig) startBare(h retry.Handler) *process {
	r.t.Helper()
	return r.launch(func(cfg retry.Config, _ *process) (*retry.Consumer, error) {
		cfg.OnEvent = r.cfg.OnEvent
		return retry.New(cfg, h)
	})
}

// launch runs the consumer that build makes from a Config which records events and logs.
func (r *rig) launch(build func(retry.Config, *process) (*retry.Consumer, error)) *process {
	r.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{t: r.t, cancel: cancel, done: make(chan struct{})}
	cfg, onEvent := r.cfg, r.cfg.OnEvent
	cfg.Logger = new(zerolog.New(p).With().Timestamp().Logger())
	cfg.OnEvent = func(e retry.Event) {
		p.locked(func() { p.emitted = append(p.emitted, e) })
		if onEvent != nil {
			onEvent(e)
		}
	}
	var err error
	p.Consumer, err = build(cfg, p)
	must(r.t, err)
	go func() {
		defer close(p.done)
		p.err = p.Run(ctx)
	}()
	r.t.Cleanup(func() {
		if r.t.Failed() {
			logs := p.logs()
			r.t.Logf("%s\nlast logs:\n%s", p.summary(), logs[max(0, len(logs)-1000):])
		}
		cancel()
		receive(r.t, "Run to return", p.done)
	})
	return p
}

func (p *process) record(h retry.Handler) retry.Handler {
	return func(ctx context.Context, m *retry.Message) error {
		var i int
		p.locked(func() { i, p.called = len(p.called), append(p.called, call{Message: m, began: time.Now()}) })
		defer p.locked(func() { p.called[i].ended = time.Now() })
		return h(ctx, m)
	}
}

func (p *process) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// Write takes the logs.
func (p *process) Write(line []byte) (n int, err error) {
	p.locked(func() { n, err = p.logLines.Write(line) })
	return n, err
}

func (p *process) summary() string {
	s := p.Stats()
	text := fmt.Sprintf("ready %v, %s, %d running, %d bytes, problems %v", s.Ready, s.Flow, s.Running, s.MemoryBytes, s.Problems)
	for _, stage := range s.Stages {
		text += fmt.Sprintf("\n%s: %d partitions, %v", stage.Topic, stage.Partitions, stage.Outcomes)
	}
	return text
}

// stop shuts the consumer down, and fails the test unless Run returns nil.
func (p *process) stop() {
	p.t.Helper()
	p.cancel()
	receive(p.t, "Run to return", p.done)
	must(p.t, p.err)
}

// await is eventually, but gives up as soon as Run has failed.
func (p *process) await(what string, done func() bool) {
	p.t.Helper()
	eventually(p.t, what, func() bool {
		p.t.Helper()
		select {
		case <-p.done:
			must(p.t, p.err)
		default:
		}
		return done()
	})
}

// ready waits until every stage has joined its group.
func (p *process) ready() *process {
	p.t.Helper()
	p.await("the consumer to be ready", func() bool { return p.Stats().Ready })
	return p
}

// calls returns the calls so far, in the order in which they began.
func (p *process) calls() (calls []call) {
	p.locked(func() { calls = slices.Clone(p.called) })
	return calls
}

// awaitCalls waits until at least n calls have begun, and returns all.
func (p *process) awaitCalls(n int) []call {
	p.t.Helper()
	p.await(fmt.Sprint(n, " calls"), func() bool { return len(p.calls()) >= n })
	return p.calls()
}

func (p *process) events(outcome retry.Outcome) (events []retry.Event) {
	p.locked(func() { events = slices.Clone(p.emitted) })
	return slices.DeleteFunc(events, func(e retry.Event) bool { return e.Outcome != outcome })
}

// awaitEvents waits for at least n events with this outcome, and returns all.
func (p *process) awaitEvents(outcome retry.Outcome, n int) []retry.Event {
	p.t.Helper()
	p.await(fmt.Sprint(n, " ", outcome, " events"), func() bool { return len(p.events(outcome)) >= n })
	return p.events(outcome)
}

// count sums an outcome's counters over the stages.
func (p *process) count(outcome retry.Outcome) (n int) {
	for _, stage := range p.Stats().Stages {
		n += int(stage.Outcomes[outcome])
	}
	return n
}

func (p *process) awaitProblem(kind retry.ProblemKind) retry.Problem {
	p.t.Helper()
	var found []retry.Problem
	p.await(fmt.Sprint("a ", kind, " problem"), func() bool {
		found = slices.DeleteFunc(p.Stats().Problems, func(q retry.Problem) bool { return q.Kind != kind })
		return len(found) > 0
	})
	return found[0]
}

func (p *process) awaitHealth() {
	p.t.Helper()
	p.await("the problems to end", func() bool { return len(p.Stats().Problems) == 0 })
}

func (p *process) logs() (text string) {
	p.locked(func() { text = p.logLines.String() })
	return text
}

// awaitLog returns the fields of the first log line that contains text.
func (p *process) awaitLog(text string) (fields map[string]any) {
	p.t.Helper()
	p.await("a log line with "+text, func() bool {
		for line := range strings.Lines(p.logs()) {
			if strings.Contains(line, text) {
				return json.Unmarshal([]byte(line), &fields) == nil
			}
		}
		return false
	})
	return fields
}

// values returns the values of the calls' messages.
func values(calls []call) []string {
	texts := make([]string, len(calls))
	for i, c := range calls {
		texts[i] = string(c.Value)
	}
	return texts
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for limit, pause := time.Now().Add(patience), time.Millisecond; !done(); pause = min(2*pause, 20*time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("waited %v for %s", patience, what)
		}
		time.Sleep(pause)
	}
}

func receive[T any](t *testing.T, what string, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(patience):
		t.Fatalf("waited %v for %s", patience, what)
	}
	return v
}

// latch holds handler calls until open is called or the test ends.
func latch(t *testing.T) (opened <-chan struct{}, open func()) {
	ctx, cancel := context.WithCancel(t.Context())
	return ctx.Done(), cancel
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

func equalLists[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}
