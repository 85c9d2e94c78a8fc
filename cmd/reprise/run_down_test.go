package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestRunRetriesARecordThatAloneDrawsA503AfterItsRetryAfter(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("orders", 1)
	var lastOfFirstAttempt atomic.Int64
	server, requests := orderEndpoint(t, func(w http.ResponseWriter, r *http.Request, body string) {
		if body != "poison" {
			return
		}
		if now := time.Now().UnixMilli(); r.Header.Get("Reprise-Attempt") == "1" {
			lastOfFirstAttempt.Store(now)
		} else if waited := now - lastOfFirstAttempt.Load(); waited < 1000 {
			t.Errorf("the retry came after %d ms", waited)
		}
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	server.Start()
	broker.Produce(topic, kafka.Message{Key: []byte("poison"), Value: []byte("poison")})
	startRun(t, "-c", routesConfig(t, broker, fmt.Sprintf("topic: %s, group: %[1]s, delays: [10ms], http: {url: %q}", topic, server.URL)))

	// Healthy records show that the endpoint is up.
	for deadline := time.Now().Add(time.Minute); nextRequest(t, requests).Get("Reprise-Attempt") != "2"; {
		if time.Now().After(deadline) {
			t.Fatal("the record never got a second attempt")
		}
		broker.Produce(topic, kafka.Message{})
		time.Sleep(20 * time.Millisecond)
	}
}

func TestRunSpendsNoAttemptsWhileTheEndpointIsDown(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("orders", 1)
	const orders, refusals = 3, 5 // Each refusal would be a dead letter, were it an ordinary failure.
	var calls atomic.Int32
	server, requests := orderEndpoint(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
		if calls.Add(1) <= refusals {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	server.Start()
	for i := range orders {
		broker.Produce(topic, kafka.Message{Key: fmt.Append(nil, i)})
	}
	stop := startRun(t, "-c", routesConfig(t, broker, fmt.Sprintf("topic: %s, group: %[1]s, delays: [], http: {url: %q}", topic, server.URL)))

	for range refusals + orders {
		if attempt := nextRequest(t, requests).Get("Reprise-Attempt"); attempt != "1" {
			t.Errorf("a request has attempt %s", attempt)
		}
	}
	stop().expect(t, 0)
	if letters := broker.Await(topic+".DLT", 0); len(letters) > 0 {
		t.Errorf("the outage made %d dead letters", len(letters))
	}
}
