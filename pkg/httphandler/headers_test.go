package httphandler

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"go.opentelemetry.io/otel/propagation"
	"golang.org/x/net/http/httpguts"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// delivered returns the headers with which m arrives, and checks that its value does so unchanged.
func delivered(ctx context.Context, t *testing.T, cfg Config, m kafka.Message) http.Header {
	t.Helper()
	headers := make(chan http.Header, 1)
	cfg.URL = serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method != http.MethodPost || !bytes.Equal(body, m.Value) || r.ContentLength != int64(len(m.Value)) {
			t.Errorf("got %s of %q, length %d", r.Method, body, r.ContentLength)
		}
		headers <- r.Header
	}).URL
	consumer, err := retry.New(retry.Config{
		Cluster: topology.Cluster{Brokers: []string{"localhost:9092"}}, // a rehearsal does not dial
		Route:   topology.Route{Topic: "orders", Group: "finance", FormerGroups: []string{"billing"}},
	}, handlerFor(t, cfg))
	if err != nil {
		t.Fatal(err)
	}
	if first := consumer.Rehearse(ctx, m)[0]; first.Err != nil {
		t.Fatal(first.Err)
	}
	return <-headers
}

func withHeaders(pairs ...string) kafka.Message {
	m := kafka.Message{Topic: "orders", Value: []byte{}}
	for i := 0; i < len(pairs); i += 2 {
		m.Headers = append(m.Headers, kafka.Header{Key: pairs[i], Value: []byte(pairs[i+1])})
	}
	return m
}

func TestTheRequestDescribesTheRecordWhoseHeadersCannotPoseAsOurs(t *testing.T) {
	t.Parallel()
	m := withHeaders("Authorization", "Bearer theirs", "Reprise-Attempt", "9", "tag", "1", "TAG", "2", "a b:\n", "x\r\nHost: y", "", "nameless")
	m.Partition, m.Offset, m.Time = 2, 17, time.UnixMilli(1700000000000)
	m.Key, m.Value = []byte(" café 100% "), []byte("\x00\xffraw")

	got := delivered(t.Context(), t, Config{Headers: map[string]string{"authorization": "Bearer ours"}}, m)
	want := http.Header{
		"Authorization": {"Bearer ours"}, "User-Agent": {"reprise"}, "Content-Length": {"5"}, "Content-Type": {"application/json"},
		"Idempotency-Key": {"8fe515a2-a2ea-8726-a934-0a49612b6453"},
		"Reprise-Id":      {"orders-2@17-1700000000000"}, "Reprise-Key": {"%20caf%C3%A9 100%25%20"},
		"Reprise-Topic": {"orders"}, "Reprise-Partition": {"2"}, "Reprise-Offset": {"17"}, "Reprise-Timestamp": {"1700000000000"},
		"Reprise-Group": {"finance"}, "Reprise-Attempt": {"1"},

		"Reprise-Header-Authorization": {"Bearer theirs"}, "Reprise-Header-Reprise-Attempt": {"9"}, "Reprise-Header-Tag": {"1", "2"},
		"Reprise-Header-A%20b%3a%0a": {"x%0D%0AHost: y"}, "Reprise-Header-": {"nameless"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestNullAndEmptyStayDistinct(t *testing.T) {
	t.Parallel()
	null := delivered(t.Context(), t, Config{}, kafka.Message{})
	empty := delivered(t.Context(), t, Config{}, kafka.Message{Key: []byte{}, Value: []byte{}})
	if null["Reprise-Key"] != nil || null.Get("Reprise-Tombstone") != "true" || empty["Reprise-Key"] == nil || empty["Reprise-Tombstone"] != nil {
		t.Errorf("null: %v\nempty: %v", null, empty)
	}
}

func TestContentType(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{ // configured, the record's, sent
		{"text/csv", "application/avro", "text/csv"},
		{"", "application/avro; v=2", "application/avro; v=2"},
		{"", "a/b\r\nX: y", "application/json"},
	} {
		if got := delivered(t.Context(), t, Config{ContentType: c[0]}, withHeaders("Content-type", c[1])).Get("Content-Type"); got != c[2] {
			t.Errorf("%q gave %q", c, got)
		}
	}
}

func TestTheTraceGoesOn(t *testing.T) {
	t.Parallel()
	const producers, ours = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"
	traced := propagation.TraceContext{}.Extract(t.Context(), propagation.MapCarrier{"traceparent": ours})
	for want, got := range map[string]http.Header{
		producers + " a=1": delivered(t.Context(), t, Config{}, withHeaders("traceparent", producers, "tracestate", "a=1")),
		ours + " ":         delivered(traced, t, Config{}, withHeaders("traceparent", producers)),
		" ":                delivered(t.Context(), t, Config{}, withHeaders("traceparent", "\x00")),
	} {
		if got.Get("Traceparent")+" "+got.Get("Tracestate") != want {
			t.Errorf("got %v, want %q", got, want)
		}
	}
}

func FuzzEncodingIsLegalAndReversible(f *testing.F) {
	for _, seed := range []string{"", " ", "a+b %41", "\t\x00\r\n\x7f\xff", "注文"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		name, value := encodeName(s), encodeValue(s)
		if !httpguts.ValidHeaderFieldName(recordPrefix+name) || !httpguts.ValidHeaderFieldValue(value) || value != strings.TrimSpace(value) {
			t.Errorf("HTTP cannot carry %q: %q", name, value)
		}
		for _, encoded := range []string{name, value} {
			if back, err := url.PathUnescape(encoded); err != nil || back != s {
				t.Errorf("%q decodes to %q, %v", encoded, back, err)
			}
		}
	})
}
