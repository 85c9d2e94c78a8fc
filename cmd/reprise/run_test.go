package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/config"
	"github.com/reprise-kafka/reprise/pkg/httphandler"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

// startRun starts `reprise run`. The function that it returns stops it as a signal would, and waits for it.
func startRun(t *testing.T, args ...string) (stop func() result) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan result, 1)
	go func() {
		var stdout, stderr bytes.Buffer
		code := execute(ctx, append([]string{"run"}, args...), nil, &stdout, &stderr)
		done <- result{code, stdout.String(), stderr.String()}
	}()
	stop = sync.OnceValue(func() result {
		cancel()
		return <-done
	})
	t.Cleanup(func() {
		if r := stop(); t.Failed() {
			t.Log(r.stderr)
		}
	})
	return stop
}

// orderEndpoint returns a server, not yet started, that passes on each request's headers before it answers.
func orderEndpoint(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, body string)) (*httptest.Server, <-chan http.Header) {
	t.Helper()
	requests := make(chan http.Header, 1000)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r.Header
		if answer != nil {
			answer(w, r, string(body))
		}
	}))
	t.Cleanup(server.Close)
	return server, requests
}

func nextRequest(t *testing.T, requests <-chan http.Header) http.Header {
	t.Helper()
	select {
	case header := <-requests:
		return header
	case <-time.After(time.Minute):
		t.Fatal("no request came")
		return nil
	}
}

func TestRunRetriesAndSortsDeadLettersByStatus(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("orders", 1)
	server, requests := orderEndpoint(t, func(w http.ResponseWriter, r *http.Request, body string) {
		switch {
		case body == "malformed":
			http.Error(w, "card 4242-4242 is no card", http.StatusUnprocessableEntity)
		case body == "poison", r.Header.Get("Reprise-Attempt") == "1":
			http.Error(w, "card 4242-4242 broke us", http.StatusInternalServerError)
		}
	})
	server.Start()
	for _, name := range []string{"flaky", "poison", "malformed"} {
		broker.Produce(topic, kafka.Message{Key: []byte(name), Value: []byte(name)})
	}
	stop := startRun(t, "--log-level", "debug", "-c", routesConfig(t, broker,
		fmt.Sprintf(`topic: %s, group: %[1]s, delays: [10ms, 20ms], dead_letters: [{name: validation, when: 422}], http: {url: "http://ann:hunter2@%s/?k=hunter2"}`,
			topic, server.Listener.Addr()),
		"topic: handled-in-go, group: g"))

	var deliveries []string
	ids := map[string]bool{}
	for range 6 {
		header := nextRequest(t, requests)
		deliveries = append(deliveries, header.Get("Reprise-Key")+header.Get("Reprise-Attempt"))
		ids[header.Get("Idempotency-Key")] = true
	}
	if slices.Sort(deliveries); strings.Join(deliveries, " ") != "flaky1 flaky2 malformed1 poison1 poison2 poison3" || len(ids) != 3 {
		t.Errorf("deliveries %v with the IDs %v", deliveries, ids)
	}
	for suffix, want := range map[string]string{".DLT": "broke us", "-validation.DLT": "is no card"} {
		letters := broker.Await(topic+suffix, 1)
		if headers := fmt.Sprintf("%s", letters[0].Headers); len(letters) != 1 || !strings.Contains(headers, want) || strings.Contains(headers, "hunter2") {
			t.Errorf("%s holds %d records, the first with %q", suffix, len(letters), headers)
		}
	}

	r := stop()
	r.expect(t, 0, "moved to "+topic+".DLT", "not running handled-in-go")
	if r.stdout != "" || strings.Contains(r.stderr, "4242-4242") || strings.Contains(r.stderr, "hunter2") {
		t.Errorf("a body or a secret was printed:\n%s%s", r.stdout, r.stderr)
	}
}

func TestRunFinishesAndCommitsARunningRequestWhenItIsStopped(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("orders", 1)
	ctx, signal := context.WithCancel(t.Context())
	defer signal()
	server, requests := orderEndpoint(t, func(http.ResponseWriter, *http.Request, string) { signal() })
	server.Start()
	path := routesConfig(t, broker, fmt.Sprintf("topic: %s, group: %[1]s, order: by-partition, http: {url: %q}", topic, server.URL))

	broker.Produce(topic, kafka.Message{Key: []byte("before")})
	if code := execute(ctx, []string{"run", "-c", path}, nil, io.Discard, io.Discard); code != 0 {
		t.Fatalf("exit status %d", code)
	}
	broker.Produce(topic, kafka.Message{Key: []byte("after")})
	startRun(t, "-c", path)
	for _, want := range []string{"before", "after"} {
		if got := nextRequest(t, requests).Get("Reprise-Key"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRunRetriesWhatAnotherConsumerPutOnTheFirstTier(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("orders", 1)
	server, requests := orderEndpoint(t, nil)
	server.Start()
	broker.Produce(topic, kafka.Message{Key: []byte("the other consumer's to read")})
	startRun(t, "--stages", "retries", "-c", routesConfig(t, broker, fmt.Sprintf("topic: %s, group: %[1]s, delays: [10ms], http: {url: %q}", topic, server.URL)))

	broker.Await(topic+"-retry-0", 0)
	broker.Produce(topic+"-retry-0", kafka.Message{Key: []byte("failed"), Headers: []kafka.Header{ // as in docs/http.md
		{Key: "kafka_dlt-original-consumer-group", Value: []byte(topic)},
		{Key: "kafka_original-topic", Value: []byte(topic)},
		{Key: "kafka_original-partition", Value: binary.BigEndian.AppendUint32(nil, 0)},
		{Key: "kafka_original-offset", Value: binary.BigEndian.AppendUint64(nil, 17)},
		{Key: "kafka_original-timestamp", Value: binary.BigEndian.AppendUint64(nil, 1700000000000)},
	}})
	header := nextRequest(t, requests)
	if header.Get("Reprise-Id") != topic+"-0@17-1700000000000" || header.Get("Reprise-Attempt") != "2" || header.Get("Reprise-Group") != topic {
		t.Errorf("got %v", header)
	}
}

func TestRunSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	server, _ := orderEndpoint(t, nil)
	taken := server.Listener.Addr().String()
	missing := broker.Unique("missing")
	path := routesConfig(t, broker, fmt.Sprintf(`topic: %s, group: g, http: {url: "http://%s"}`, missing, taken), "topic: in-go, group: g")

	reprise(t, "run", "-c", path, missing).expect(t, 1, "reprise: ", missing+" does not exist")
	reprise(t, "run", "-c", path, "in-go").expect(t, 1, "add http:")
	reprise(t, "run", "-c", path, "--stages", "some").expect(t, 1, "--stages: ", "all, main, retries")
	reprise(t, "run", "-c", path, "--telemetry-listen", taken).expect(t, 1, taken, "telemetry.listen")
}

func TestEachGroupHasItsOwnIdempotencyKeyWhichARenameKeeps(t *testing.T) {
	t.Parallel()
	keys := make(chan string, 1)
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { keys <- r.Header.Get("Idempotency-Key") }))
	defer endpoint.Close()
	keyOf := func(group string) string {
		cfg, err := config.Load(writeConfig(t, fmt.Sprintf("brokers: [127.0.0.1:9092]\nroutes: [{topic: orders, %s, http: {url: %q}}]", group, endpoint.URL)))
		if err != nil {
			t.Fatal(err)
		}
		h, err := httphandler.New(*cfg.Routes[0].HTTP)
		if err != nil {
			t.Fatal(err)
		}
		retrytest.Rehearse(t, cfg.Routes[0].Config, h, kafka.Message{Time: time.UnixMilli(1700000000000)}).HandledOnce()
		return <-keys
	}
	billing := keyOf("group: billing")
	if keyOf("group: shipping") == billing {
		t.Error("two groups share a key")
	}
	if keyOf("group: finance, former_groups: [invoicing, billing]") != billing {
		t.Error("a rename changed the key")
	}
}
