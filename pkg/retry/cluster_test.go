package retry_test

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

// Spring's header names, spelled out so that a change to the product's own constants fails a test.
const (
	groupHeader    = "kafka_dlt-original-consumer-group"
	attemptsHeader = "retry_topic-attempts"
	dueHeader      = "retry_topic-backoff-timestamp"
	errorHeader    = "kafka_exception-message"
)

// quickSession is the shortest that Kafka allows by default. A member sends three heartbeats in it.
const quickSession = 6 * time.Second

// newFakeRig is newRig on an embedded cluster of the test's own, into which it may inject faults.
func newFakeRig(t *testing.T, brokers, partitions int, delays ...time.Duration) (*rig, *kfake.Cluster) {
	t.Helper()
	fake := newFake(t, kfake.NumBrokers(brokers))
	return rigOn(t, retrytest.BrokerAt(t, fake.ListenAddrs()...), partitions, delays...), fake
}

func newFake(t *testing.T, opts ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append(opts, kfake.GroupMinSessionTimeout(100*time.Millisecond))...)
	must(t, err)
	t.Cleanup(fake.Close)
	return fake
}

// refuse fails every such request for the topic, or for all if it is "", until the fault is removed.
func refuse(fake *kfake.Cluster, key kmsg.Key, topic string, err *kerr.Error) *kfake.FaultHandle {
	return fake.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Topic: topic, Err: err, Count: -1})
}

// provision creates the route's topics, so that a test can fill them before a consumer starts.
func (r *rig) provision() {
	r.t.Helper()
	route, options := r.cfg.Topology()
	_, _, err := topology.Provision(r.t.Context(), r.cfg.Cluster, route, options)
	must(r.t, err)
}

// createTopic takes settings as names and values in turn.
func (r *rig) createTopic(topic string, partitions int, settings ...string) {
	r.t.Helper()
	configs := map[string]*string{}
	for i := 0; i < len(settings); i += 2 {
		configs[settings[i]] = &settings[i+1]
	}
	_, err := r.admin.CreateTopic(r.t.Context(), int32(partitions), -1, configs, topic)
	must(r.t, err)
	r.awaitPartitions(topic, partitions)
}

func (r *rig) grow(topic string, partitions int) {
	r.t.Helper()
	grown, err := r.admin.UpdatePartitions(r.t.Context(), partitions, topic)
	must(r.t, err)
	must(r.t, grown.Error())
	r.awaitPartitions(topic, partitions)
}

func (r *rig) awaitPartitions(topic string, n int) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(n, " partitions of ", topic), func() bool { return r.partitions(topic) == n })
}

// partitions returns how many partitions of a topic answer.
func (r *rig) partitions(topic string) int {
	r.client.PurgeTopicsFromClient(topic)
	ends, err := r.admin.ListEndOffsets(r.t.Context(), topic)
	if err != nil || ends.Error() != nil {
		return 0
	}
	return len(ends[topic])
}

func (r *rig) configure(topic, name, value string) {
	r.t.Helper()
	altered, err := r.admin.AlterTopicConfigs(r.t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic)
	must(r.t, err)
	must(r.t, altered[0].Err)
	eventually(r.t, name+" of "+topic, func() bool { return r.setting(topic, name) == value })
}

func (r *rig) setting(topic, name string) string {
	r.t.Helper()
	described, err := r.admin.DescribeTopicConfigs(r.t.Context(), topic)
	must(r.t, err)
	for _, c := range described[0].Configs {
		if c.Key == name {
			return c.MaybeValue()
		}
	}
	return ""
}

// members returns the IDs of a group's members.
func (r *rig) members(group string) (ids []string) {
	r.t.Helper()
	groups, err := r.admin.DescribeGroups(r.t.Context(), group)
	must(r.t, err)
	for _, m := range groups[group].Members {
		ids = append(ids, m.MemberID)
	}
	return ids
}

// sendBatch writes the values to a partition of the main topic as one batch.
func (r *rig) sendBatch(codec kgo.CompressionCodec, partition int, values ...[]byte) {
	r.t.Helper()
	client := r.dial(kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(16<<20), kgo.ManualFlushing())
	result := kgo.AbortingFirstErrPromise(client)
	for _, value := range values {
		client.Produce(r.t.Context(), &kgo.Record{Topic: r.topic, Partition: int32(partition), Value: value}, result.Promise())
	}
	must(r.t, client.Flush(r.t.Context()))
	must(r.t, result.Err())
}

// owned returns how many partitions of the main topic the process has.
func (p *process) owned() int {
	stats := p.Stats()
	for _, stage := range stats.Stages {
		if stage.Topic == stats.Topic {
			return stage.Partitions
		}
	}
	return 0
}

func (p *process) awaitCount(outcome retry.Outcome, n int) {
	p.t.Helper()
	p.await(fmt.Sprint(n, " records ", outcome), func() bool { return p.count(outcome) >= n })
}

func (p *process) awaitRunning(n int) {
	p.t.Helper()
	p.await(fmt.Sprint(n, " calls at once"), func() bool { return p.Stats().Running >= n })
}

// numbered returns n records with the values 0, 1, ..., spread over the partitions, each with a key of its own.
func numbered(n, partitions int) []kafka.Message {
	msgs := make([]kafka.Message, n)
	for i := range msgs {
		msgs[i] = msgOn(i%partitions, fmt.Sprint("key-", i), fmt.Sprint(i))
	}
	return msgs
}

func withHeader(m kafka.Message, key string, value []byte) kafka.Message {
	m.Headers = append(m.Headers, kafka.Header{Key: key, Value: value})
	return m
}

func dueAt(m kafka.Message, due time.Time) kafka.Message {
	return withHeader(m, dueHeader, big.NewInt(due.UnixMilli()).Bytes())
}

func dueOf(m kafka.Message) time.Time {
	return time.UnixMilli(new(big.Int).SetBytes(header(m, dueHeader)).Int64())
}

func header(m kafka.Message, key string) (last []byte) {
	for _, h := range m.Headers {
		if h.Key == key {
			last = h.Value
		}
	}
	return last
}

func int32Bytes(n int) []byte   { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
func int64Bytes(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// noise returns bytes that no codec can shrink.
func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8), byte(n >> 16)}).Read(b) // it never fails
	return b
}
