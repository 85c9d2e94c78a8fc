package httphandler

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func handlerFor(t testing.TB, cfg Config) retry.Handler {
	t.Helper()
	h, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func serve(t testing.TB, h http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server
}

func message(value string) *retry.Message {
	return retry.NewMessage(kafka.Message{Topic: "orders", Value: []byte(value)})
}

// isDown reports whether err came from retry.Down, which is to say that marking its cause again gives an equal error.
func isDown(err error) bool {
	return err != nil && reflect.DeepEqual(err, retry.Down(errors.Unwrap(err)))
}

func detailOf(err error) string {
	var detailed interface{ Detail() string }
	if !errors.As(err, &detailed) {
		return ""
	}
	return detailed.Detail()
}

func hangUp(t *testing.T, w http.ResponseWriter, lastWords string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		t.Error(err)
		return
	}
	fmt.Fprint(conn, lastWords)
	_ = conn.Close()
}

func TestConnectionsAreReusedAfterSuccessAndFailure(t *testing.T) {
	t.Parallel()
	var peers sync.Map
	h := handlerFor(t, Config{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, true)
		if body, _ := io.ReadAll(r.Body); string(body) == "bad" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = w.Write(bytes.Repeat([]byte("x"), 20_000))
	}).URL})
	for range 25 {
		if good, bad := h(t.Context(), message("good")), h(t.Context(), message("bad")); good != nil || bad == nil {
			t.Fatal(good, bad)
		}
	}
	connections := 0
	for range peers.Range {
		connections++
	}
	if connections > 5 { // On a busy machine net/http now and then gives one up.
		t.Errorf("50 requests in a row took %d connections", connections)
	}
}

func TestAnEndpointThatCannotBeReachedIsDown(t *testing.T) {
	t.Parallel()
	closed := serve(t, nil)
	closed.Close()
	address := strings.Replace(closed.URL, "//", "//ann:hunter2@", 1) + "/hunter2?key=hunter2"
	err := handlerFor(t, Config{URL: address})(t.Context(), message("x"))
	if !isDown(err) || !strings.Contains(err.Error(), closed.URL) || strings.Contains(err.Error()+detailOf(err), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestATimeoutIsDownOnlyIfThereWasNoConnection(t *testing.T) {
	t.Parallel()
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // TCP connects, and TLS never does.
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for scheme, down := range map[string]bool{"https://": true, "http://": false} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		err := handlerFor(t, Config{URL: scheme + silent.Addr().String()})(ctx, message("x"))
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || isDown(err) != down {
			t.Errorf("%s gave %v, down %v", scheme, err, isDown(err))
		}
	}
}

func TestACancelledRequestIsNotDown(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := handlerFor(t, Config{URL: serve(t, nil).URL})(ctx, message("x")); !errors.Is(err, context.Canceled) || isDown(err) {
		t.Errorf("got %v", err)
	}
}

func TestAHangUpIsResentOnceAndThenDown(t *testing.T) {
	t.Parallel()
	const pool = 8
	var arrived sync.WaitGroup
	var poison, once atomic.Int32
	h := handlerFor(t, Config{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case string(body) == "fill the pool":
			arrived.Done()
			arrived.Wait()
		case string(body) == "poison":
			poison.Add(1)
			hangUp(t, w, "")
		case once.Add(1) == 1:
			hangUp(t, w, "")
		}
	}).URL})
	arrived.Add(pool)
	var calls sync.WaitGroup
	for range pool {
		calls.Go(func() { _ = h(t.Context(), message("fill the pool")) })
	}
	calls.Wait()

	if err := h(t.Context(), message("meets a closing connection")); err != nil {
		t.Errorf("one hang-up gave %v", err)
	}
	if err := h(t.Context(), message("poison")); !isDown(err) || poison.Load() != 2 {
		t.Errorf("got %v after %d requests", err, poison.Load())
	}
}

func TestAFailingRequestIsNotRepeatedOverThePool(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		value, lastWords string
		most             int32
	}{
		"an empty value":  {"", "", 2},
		"a broken answer": {"poison", "HTTP/1.1 200 OK\r\nCut", 1},
	} {
		const pool = 8
		var arrived, calls sync.WaitGroup
		var requests atomic.Int32
		h := handlerFor(t, Config{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) != c.value {
				arrived.Done()
				arrived.Wait()
				return
			}
			if requests.Add(1); r.Header.Get("Idempotency-Key") == "" {
				t.Errorf("%s: no idempotency key", name)
			}
			hangUp(t, w, c.lastWords)
		}).URL})
		arrived.Add(pool)
		for range pool {
			calls.Go(func() { _ = h(t.Context(), message("fill the pool")) })
		}
		calls.Wait()
		if err := h(t.Context(), message(c.value)); !isDown(err) || requests.Load() > c.most {
			t.Errorf("%s: got %v after %d requests", name, err, requests.Load())
		}
	}
}

func TestAnAnswerThatIsNotHTTPStaysOutOfTheErrorText(t *testing.T) {
	t.Parallel()
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) { hangUp(t, w, "card=4242\n\n") })
	err := handlerFor(t, Config{URL: server.URL})(t.Context(), message(""))
	if !isDown(err) || strings.Contains(err.Error(), "card=") || !strings.Contains(detailOf(err), "card=4242") {
		t.Errorf("got %v, detail %q", err, detailOf(err))
	}
}

func TestHTTPSChecksTheCertificate(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	if err := handlerFor(t, Config{URL: server.URL})(t.Context(), message("x")); !isDown(err) || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	if err := handlerFor(t, Config{URL: server.URL, TLS: &tls.Config{RootCAs: roots}})(t.Context(), message("x")); err != nil {
		t.Error(err)
	}
}
