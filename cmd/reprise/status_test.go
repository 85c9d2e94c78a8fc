package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/pkg/status"
)

func TestStatusShowsRetriesThatNobodyReads(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("orders", 1)
	path := routesConfig(t, broker, fmt.Sprintf("topic: %s, group: %s, delays: [1m]", topic, broker.Unique("billing")))
	reprise(t, "status", "-c", path).expect(t, 0, "2 problems", "missing", "reprise apply")
	reprise(t, "apply", "-c", path, "--yes").expect(t, 0)
	reprise(t, "status", "-c", path).expect(t, 0, "nothing is waiting, and no worker is running")

	broker.Produce(topic+"-retry-0", kafka.Message{Time: time.Now().Add(-121 * time.Minute)})
	broker.Produce(topic+".DLT", kafka.Message{})
	reprise(t, "status", "-c", path).expect(t, 0, "1 problem", "overdue by 2h", "partition 0 offset 0", "fix: start a worker", "reprise dlt summary")

	var reading clusterStatus
	if err := json.Unmarshal([]byte(reprise(t, "status", "-c", path, "-o", "json").stdout), &reading); err != nil {
		t.Fatal(err)
	}
	if route := reading.Routes[0]; route.Problems[0].Kind != status.ProblemUnread || route.DeadLetters.Open != 1 {
		t.Errorf("got %+v", route)
	}
}

func TestStatusOfAClusterThatCannotBeReadIsAnError(t *testing.T) {
	t.Parallel()
	notKafka := httptest.NewUnstartedServer(nil)
	notKafka.Config.ConnState = func(conn net.Conn, _ http.ConnState) { conn.Close() }
	notKafka.Start()
	defer notKafka.Close()
	address := notKafka.Listener.Addr().String()
	path := writeConfig(t, "brokers: ["+address+"]\nroutes: [{topic: orders, group: billing}]")
	once := reprise(t, "status", "-c", path)
	if once.expect(t, 1, address); once.stdout != "" {
		t.Errorf("it printed figures:\n%s", once.stdout)
	}

	ctx, cancel := context.WithCancel(t.Context())
	frames, out := io.Pipe()
	code := make(chan int, 1)
	go func() {
		defer out.Close()
		code <- execute(ctx, []string{"status", "-c", path, "--watch", "-o", "json"}, strings.NewReader(""), out, io.Discard)
	}()
	decoder := json.NewDecoder(frames)
	for range 2 {
		var reading clusterStatus
		if err := decoder.Decode(&reading); err != nil || len(reading.Errors) != 1 || len(reading.Routes) != 0 {
			t.Errorf("got %+v and %v, want one error and no figures", reading, err)
		}
	}
	cancel()
	if _, err := io.Copy(io.Discard, frames); err != nil || <-code != 0 {
		t.Errorf("watching did not end cleanly: %v", err)
	}
}

func TestStatusTextIsShortAndSafe(t *testing.T) {
	t.Parallel()
	report := status.Report{Topic: "orders", At: time.Now()}
	for range 12 {
		report.Problems = append(report.Problems, status.Problem{Cause: "\x1b[2Jdown", Positions: make([]deadletter.Position, 1000)})
	}
	var out bytes.Buffer
	if err := (clusterStatus{Routes: []status.Report{report}}).write(&out); err != nil {
		t.Fatal(err)
	}
	result{stdout: out.String()}.expect(t, 0, `\x1b[2Jdown`, "and 995 more", "and 2 more")
}
