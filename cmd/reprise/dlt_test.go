package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

// dltRoute is a provisioned route and its config file.
type dltRoute struct {
	*retrytest.Broker
	topology.Route
	t           testing.TB
	dlt, config string
	written     uint64
}

func newDLTRoute(t testing.TB, partitions int) *dltRoute {
	r := &dltRoute{Broker: retrytest.NewBroker(t), t: t}
	r.Route = topology.Route{Topic: r.Broker.Topic("orders", partitions), Group: r.Unique("billing")}
	if _, _, err := topology.Provision(t.Context(), r.Cluster(), r.Route, topology.Options{}); err != nil {
		t.Fatal(err)
	}
	r.dlt = r.DeadLetter("").Topic
	r.config = r.file(fmt.Sprintf("brokers: [%q]\nroutes: [{topic: %s, group: %s}]\n", r.Cluster().Brokers[0], r.Route.Topic, r.Group))
	return r
}

func (r *dltRoute) file(content string) string {
	path := filepath.Join(r.t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return path
}

// letter returns a dead letter with the headers that the engine writes.
func (r *dltRoute) letter(key, failure string) kafka.Message {
	r.written++
	now := binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixMilli()))
	return kafka.Message{Key: []byte(key), Value: []byte(`{"cents":1999}`), Headers: []kafka.Header{
		{Key: "traceparent", Value: []byte("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")},
		{Key: "kafka_exception-fqcn", Value: []byte("*payments.Error")},
		{Key: "kafka_exception-cause-fqcn", Value: []byte("*payments.Error")},
		{Key: "kafka_exception-message", Value: []byte(failure)},
		{Key: "kafka_exception-stacktrace", Value: []byte{}},
		{Key: "kafka_original-topic", Value: []byte(r.Route.Topic)},
		{Key: "kafka_original-partition", Value: []byte{0, 0, 0, byte((r.written - 1) % 12)}},
		{Key: "kafka_original-offset", Value: binary.BigEndian.AppendUint64(nil, r.written)},
		{Key: "kafka_original-timestamp", Value: now},
		{Key: "kafka_original-timestamp-type", Value: []byte("CreateTime")},
		{Key: "kafka_dlt-original-consumer-group", Value: []byte(r.Group)},
		{Key: "retry_topic-original-timestamp", Value: now[2:]},
		{Key: "retry_topic-attempts", Value: []byte{0, 0, 0, 5}},
		{Key: "retry_topic-backoff-timestamp", Value: now[2:]},
		{Key: "reprise_first-failure", Value: now},
		{Key: "reprise_reason", Value: []byte("exhausted")},
	}}
}

// run runs `reprise dlt` with the typed answer, checks its exit status and that it says all of want, and returns its stdout.
func (r *dltRoute) run(args, answer string, code int, want ...string) string {
	r.t.Helper()
	var stdout, stderr bytes.Buffer
	got := execute(r.t.Context(), append(strings.Fields("dlt "+args), "-c", r.config), strings.NewReader(answer), &stdout, &stderr)
	said := stdout.String() + stderr.String()
	if got != code || strings.ContainsAny(said, "\x1b\u009b\u202e") && !strings.Contains(args, "--raw") {
		r.t.Fatalf("dlt %s: exit status %d, output %q", args, got, said)
	}
	for _, text := range want {
		if !strings.Contains(said, text) {
			r.t.Fatalf("dlt %s: want %q in:\n%s", args, text, said)
		}
	}
	return stdout.String()
}

func (r *dltRoute) wantRetries(n int) []kafka.Message {
	r.t.Helper()
	sent := r.Await(r.TierAfter(1).Topic, 0)
	if len(sent) != n {
		r.t.Fatalf("%d records were replayed, want %d", len(sent), n)
	}
	return sent
}

func TestDLTWorkflow(t *testing.T) {
	t.Parallel()
	r := newDLTRoute(t, 1)
	r.run("list", "", 0, "No open records")
	r.Produce(r.dlt, r.letter("order-1", "timeout after 31ms"), r.letter("order-2", "card declined"), r.letter("order-3", "timeout after 7ms"))

	r.run("summary "+r.Route.Topic, "", 0, "timeout after 7ms", "3 records, 2 causes")
	r.run("list -n 2", "", 0, "0:2", "order-2", "--cursor")
	r.run("show 0:1", "", 0, "Attempts       4", "card declined", "traceparent: 00-", `"cents": 1999`)
	r.run("show 0:1 --format hex", "", 0, "7b 22 63 65")

	r.run("replay --error timeout --dry-run", "", 0, "Would replay 2 dead letters")
	r.run("replay --error timeout", "n\n", 1, "nothing was changed")
	r.wantRetries(0)
	r.run("replay --error timeout --by ana", "y\n", 0, "Replayed 2 dead letters to "+r.TierAfter(1).Topic)
	r.run("replay --error timeout --yes", "", 0, "Nothing to replay")
	r.run("replay 0:0", "", 0, "Skipped 0:0")
	r.wantRetries(2)
	r.run("show 0:0", "", 0, "replayed by ana at")
	r.run("list --key order-3 --waiting", "", 0, r.TierAfter(1).Topic+":0:1", "waiting, due")
	r.run("show --key order-3 --state waiting", "", 0, "Replays        1")

	r.run("prune --dry-run", "", 0, "0:1, which is open for "+r.Group, "Would delete 1 ")
	r.run("dismiss 0:1 --note refunded --yes -o json", "", 0, `"done": 1`)
	r.run("show 0:1", "", 0, "dismissed by "+operator(), "refunded")
	if lines := strings.Count(r.run("export", "", 0), "\n"); lines != 3 {
		t.Errorf("exported %d lines", lines)
	}
	r.run("prune", "n\n", 1, "Delete 3 resolved dead letters for good?")
	r.run("prune", "y\n", 0, "Deleted 3 ")
	r.run("show 0:1", "", 1, "pruned")
}

func TestDLTPayloadsStayText(t *testing.T) {
	t.Parallel()
	r := newDLTRoute(t, 1)
	const nasty = "\x1b[2J\u009b\u202e\n"
	m := r.letter(nasty, nasty)
	m.Value = []byte(nasty + strings.Repeat("x", 100_000))
	m.Headers = append(m.Headers, kafka.Header{Key: nasty, Value: m.Value}, kafka.Header{Key: "kafka_exception-stacktrace", Value: m.Value})
	r.Produce(r.dlt, m)
	for _, args := range []string{"list", "summary", "show 0:0", "show 0:0 --format text", "replay --all --dry-run"} {
		if out := r.run(args, "", 0, `\x1b[`); len(out) > 30_000 {
			t.Errorf("dlt %s printed %d bytes", args, len(out))
		}
	}
	r.run("export", "", 0)
	var page deadletter.Page
	if err := json.Unmarshal([]byte(r.run("list -o json", "", 0)), &page); err != nil || !bytes.Equal(page.Letters[0].Value, m.Value) {
		t.Errorf("JSON lost the value: %v", err)
	}
	if r.run("show 0:0 --raw", "", 0) != string(m.Value) {
		t.Error("--raw changed the value")
	}
}

func TestDLTCorrectedValue(t *testing.T) {
	t.Parallel()
	r := newDLTRoute(t, 1)
	r.Produce(r.dlt, r.letter("order-1", "bad amount"))
	const fixed = `{"cents":199}`
	r.run("replay 0:0 --yes --value-file "+r.file("\ufeff"+fixed), "", 1, "byte order mark")
	r.run("replay 0:0 --yes --value-file "+r.file(""), "", 1, "is empty")
	r.run("replay 0:0 --dry-run --value {cents}", "", 0, "The original is JSON")
	r.run("replay 0:0 --yes --value-file -", fixed, 0, "Replayed 1 ")
	if sent := r.wantRetries(1); string(sent[0].Value) != fixed {
		t.Errorf("sent %q", sent[0].Value)
	}
}

func TestDLTRefusals(t *testing.T) {
	t.Parallel()
	r := newDLTRoute(t, 1)
	r.Produce(r.dlt, r.letter("order-1", "boom"))
	for args, want := range map[string]string{
		"replay --yes":                       "say what to replay",
		"replay --yes --key=":                "--key is empty",
		"replay --yes --all 0:0":             "not both",
		"replay --yes 0:0 0:9":               "ends before offset 1",
		"replay --yes --all --rate -1":       "the rate is -1",
		"replay --yes --all --value x":       "exactly one",
		"replay --yes --state waiting --all": "waiting retry",
		"dismiss --yes --all":                "--note",
		"list --since 5":                     `--since: "5" is not a time`,
		"list --state closed":                "not a state",
		"list 0:0":                           "unexpected argument",
		"list -n 0":                          "--limit",
		"show":                               "name one record",
		"show 0:x":                           "not a position",
		"show 0:0 --waiting":                 "needs its topic",
		"show 0:0 --format xml":              "--format",
		"show --key absent":                  "No open or replayed or dismissed records",
	} {
		r.run(args, "", 1, want)
	}
	r.wantRetries(0)
}
