package main

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestRunContinuesTheProducersTraceAndExportsItBeforeItExits(t *testing.T) {
	exports := make(chan string, 100)
	collector, _ := orderEndpoint(t, func(_ http.ResponseWriter, r *http.Request, body string) { exports <- r.URL.Path + body })
	collector.Start()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_SERVICE_NAME", "billing-sidecar")

	const producers = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("orders", 1)
	broker.Produce(topic, kafka.Message{Headers: []kafka.Header{{Key: "traceparent", Value: []byte(producers)}}})
	server, requests := orderEndpoint(t, nil)
	server.Start()
	path := routesConfig(t, broker, fmt.Sprintf("topic: %s, group: %[1]s, http: {url: %q}", topic, server.URL))
	stop := startRun(t, "-c", path)

	ours := nextRequest(t, requests).Get("Traceparent")
	if !strings.HasPrefix(ours, producers[:36]) || ours == producers {
		t.Fatalf("the endpoint got the traceparent %q", ours)
	}
	stop().expect(t, 0)
	if len(exports) == 0 {
		t.Fatal("no span was exported")
	}
	span, _ := hex.DecodeString(ours[36:52])
	if export := <-exports; !strings.HasPrefix(export, "/v1/traces") || !strings.Contains(export, string(span)) || !strings.Contains(export, "billing-sidecar") {
		t.Errorf("exported %q", export)
	}

	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
	reprise(t, "run", "-c", path).expect(t, 1, "use http/protobuf or grpc")
}
