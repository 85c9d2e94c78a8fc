package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

// awaitPage waits until url answers with a body that holds want.
func awaitPage(t *testing.T, url, want string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	var body []byte
	for deadline := time.Now().Add(time.Minute); !strings.Contains(string(body), want); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s lacks %q:\n%s", url, want, body)
		}
		if response, err := http.DefaultClient.Do(request); err == nil {
			body, _ = io.ReadAll(response.Body)
			_ = response.Body.Close()
		}
	}
}

func TestRunShowsAnEndpointThatIsDownInHealthAndLog(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("orders", 1)
	server, _ := orderEndpoint(t, func(w http.ResponseWriter, _ *http.Request, _ string) { w.WriteHeader(http.StatusUnauthorized) })
	server.Start()
	broker.Produce(topic, kafka.Message{})
	path := routesConfig(t, broker, fmt.Sprintf("topic: %s, group: %[1]s, http: {url: %q}", topic, server.URL))
	freed := httptest.NewServer(nil)
	freed.Close()
	stop := startRun(t, "-c", path, "--telemetry-listen", freed.Listener.Addr().String())

	awaitPage(t, freed.URL+"/healthz", "401 Unauthorized")
	awaitPage(t, freed.URL+"/readyz", `"flow": "holding"`)
	awaitPage(t, freed.URL+"/metrics", `topic="`+topic+`"`)
	stop().expect(t, 0, "a dependency is down", "401 Unauthorized")
}
