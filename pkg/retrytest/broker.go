package retrytest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/topology"
)

// BrokersEnv names the variable that, when it holds comma-separated host:port
// addresses, points every Broker at that cluster instead of an embedded one.
const BrokersEnv = "REPRISE_TEST_BROKERS"

const (
	patience = time.Minute // how long any one wait lasts before it fails the test
	poll     = 20 * time.Millisecond
)

// Broker is a Kafka cluster for one test. Its methods fail that test instead
// of returning errors, so call them from the test's own goroutine.
type Broker struct {
	t      testing.TB
	addrs  []string
	client *kgo.Client
	admin  *kadm.Client

	mu       sync.Mutex
	suffixes []string // handed out by Unique
}

// NewBroker starts an embedded broker that stops with the test. If BrokersEnv
// is set it uses that cluster instead, and fails the test if it is unreachable.
func NewBroker(t testing.TB) *Broker {
	t.Helper()
	if addrs := strings.Fields(strings.ReplaceAll(os.Getenv(BrokersEnv), ",", " ")); len(addrs) > 0 {
		b := BrokerAt(t, addrs...)
		t.Cleanup(b.deleteTopics)
		return b
	}
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(100*time.Millisecond))
	if err != nil {
		t.Fatalf("retrytest: could not start the embedded broker: %v", err)
	}
	t.Cleanup(fake.Close)
	return BrokerAt(t, fake.ListenAddrs()...)
}

// BrokerAt is for a plaintext cluster that the test has started itself, such as
// a container. It fails the test if that is unreachable, and deletes no topics.
func BrokerAt(t testing.TB, addrs ...string) *Broker {
	t.Helper()
	b := &Broker{t: t, addrs: slices.Clone(addrs)}
	b.client = b.dial(
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(1<<20),
	)
	t.Cleanup(b.client.Close)
	b.admin = kadm.NewClient(b.client)
	ctx, cancel := deadline()
	defer cancel()
	b.check(b.client.Ping(ctx), "reach Kafka at "+strings.Join(addrs, ","))
	return b
}

// Cluster returns the broker's address, for a retry.Config.
func (b *Broker) Cluster() topology.Cluster {
	return topology.Cluster{Brokers: slices.Clone(b.addrs)}
}

// Unique returns name with a new random suffix, for a group or for a topic that
// the test creates itself. Topics named after it are deleted when the test ends.
func (b *Broker) Unique(name string) string {
	suffix := "-" + strings.ToLower(rand.Text()[:10])
	b.mu.Lock()
	defer b.mu.Unlock()
	b.suffixes = append(b.suffixes, suffix)
	return name + suffix
}

// Topic creates a topic called Unique(name) and returns that name once every
// partition answers.
func (b *Broker) Topic(name string, partitions int) string {
	b.t.Helper()
	topic := b.Unique(name)
	ctx, cancel := deadline()
	defer cancel()
	_, err := b.admin.CreateTopic(ctx, int32(partitions), -1, nil, topic)
	b.check(err, "create "+topic)
	b.eventually("see the leaders of "+topic, func(ctx context.Context) error {
		ends, err := b.admin.ListEndOffsets(ctx, topic)
		if err != nil {
			return err
		}
		if err := ends.Error(); err != nil {
			return err
		}
		if n := len(ends[topic]); n != partitions {
			return fmt.Errorf("%d of %d partitions answer", n, partitions)
		}
		return nil
	})
	return topic
}

func (b *Broker) deleteTopics() {
	ctx, cancel := deadline()
	defer cancel()
	topics, err := b.admin.ListTopics(ctx)
	b.check(err, "list topics to clean up")
	b.mu.Lock()
	defer b.mu.Unlock()
	ours := slices.DeleteFunc(topics.Names(), func(topic string) bool {
		return !slices.ContainsFunc(b.suffixes, func(s string) bool { return strings.Contains(topic, s) })
	})
	_, err = b.admin.DeleteTopics(ctx, ours...)
	b.check(err, "delete the test's topics")
}

func (b *Broker) dial(opts ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client, err := kgo.NewClient(append(opts,
		kgo.SeedBrokers(b.addrs...),
		kgo.MetadataMinAge(poll),
		kgo.RetryBackoffFn(func(int) time.Duration { return 5 * poll }),
		kgo.DisableClientMetrics(),
	)...)
	b.check(err, "configure a client")
	return client
}

// eventually repeats try until it succeeds, and fails the test with its last
// error when patience runs out.
func (b *Broker) eventually(what string, try func(context.Context) error) {
	b.t.Helper()
	ctx, cancel := deadline()
	defer cancel()
	var last error
	for ctx.Err() == nil {
		err := try(ctx)
		if err == nil {
			return
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		time.Sleep(poll)
	}
	b.check(last, fmt.Sprintf("%s within %v", what, patience))
}

func (b *Broker) check(err error, what string) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("retrytest: could not %s: %v", what, err)
	}
}

// deadline does not derive from the test's context, which has already ended
// when cleanup runs.
func deadline() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), patience)
}
