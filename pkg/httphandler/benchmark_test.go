package httphandler

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	concurrency = 32
	// Contenders take turns of this many requests, so that a machine's changing load falls on all alike.
	turn = 20_000
)

// BenchmarkDelivery reports the request rates of a bare client and of the whole way from Kafka to the same
// endpoint, and the second as a share of the first. A further share leaves out the cost of the contract, by giving
// the bare client the same headers. It does so for an endpoint that does nothing, and for one that takes 1 ms.
func BenchmarkDelivery(b *testing.B) {
	for _, work := range []time.Duration{0, time.Millisecond} {
		b.Run(fmt.Sprint("work=", work), func(b *testing.B) {
			url := serve(b, func(_ http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				time.Sleep(work)
			}).URL
			value := []byte(`{"order": "` + strings.Repeat("x", 187) + `"}`)
			broker := retrytest.NewBroker(b)
			topic := broker.Topic("orders", 4)
			records := make([]kafka.Message, turn)
			for i := range records {
				records[i] = kafka.Message{Partition: i % 4, Key: fmt.Append(nil, "order-", i), Value: value}
			}
			broker.Produce(topic, records...)
			client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: concurrency}}
			handler := handlerFor(b, Config{URL: url})

			sameHeaders := new(endpoint).headerFor(b.Context(), retry.NewMessage(kafka.Message{Topic: topic, Key: records[0].Key, Value: value, Time: time.Now()}))

			var bare, dressed, ours time.Duration
			for b.Loop() {
				bare += bareTurn(b, client, url, value, http.Header{"Content-Type": {"application/json"}})
				dressed += bareTurn(b, client, url, value, sameHeaders)
				ours += repriseTurn(b, broker, topic, handler)
			}
			b.ReportMetric(float64(b.N*turn)/bare.Seconds(), "bare-req/s")
			b.ReportMetric(float64(b.N*turn)/ours.Seconds(), "reprise-req/s")
			b.ReportMetric(100*bare.Seconds()/ours.Seconds(), "%-of-bare")
			b.ReportMetric(100*dressed.Seconds()/ours.Seconds(), "%-of-bare-with-our-headers")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func bareTurn(b *testing.B, client *http.Client, url string, value []byte, header http.Header) time.Duration {
	start := time.Now()
	var sent atomic.Int64
	var workers sync.WaitGroup
	for range concurrency {
		workers.Go(func() {
			for sent.Add(1) <= turn {
				request, _ := http.NewRequestWithContext(context.Background(), http.MethodPost, url, bytes.NewReader(value))
				request.Header = header
				response, err := client.Do(request)
				if err != nil {
					b.Error(err)
					return
				}
				_ = response.Body.Close()
			}
		})
	}
	workers.Wait()
	return time.Since(start)
}

// repriseTurn reads the topic as a new group, and times it from the first request to the last answer.
func repriseTurn(b *testing.B, broker *retrytest.Broker, topic string, deliver retry.Handler) (elapsed time.Duration) {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	start := sync.OnceValue(time.Now)
	var answered atomic.Int64
	err := retry.Run(ctx, retry.Config{
		Cluster:     broker.Cluster(),
		Route:       topology.Route{Topic: topic, Group: broker.Unique("group")},
		Concurrency: concurrency,
		Logger:      new(zerolog.Nop()),
	}, func(ctx context.Context, m *retry.Message) error {
		began := start()
		if err := deliver(ctx, m); err != nil {
			b.Error(err)
		}
		if answered.Add(1) == turn {
			elapsed = time.Since(began)
			stop()
		}
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	return elapsed
}
