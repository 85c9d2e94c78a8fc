package deadletter_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
)

func TestExportIsLossless(t *testing.T) {
	f := newFixture(t, 1)
	records := []kafka.Message{
		{},
		{Key: []byte{}, Value: []byte{}, Headers: []kafka.Header{{Key: ""}, {Key: "twice", Value: []byte{}}, {Key: "twice", Value: []byte("2")}}},
		{Key: []byte{0xff, 0}, Value: []byte("<é>\r\n\u2028\ufffd"), Headers: []kafka.Header{{Key: "\xfe", Value: []byte("\x1b[2J")}}},
		{Key: []byte("null"), Value: []byte(`{"base64":"AA=="}`), Headers: []kafka.Header{{Key: "kafka_exception-message", Value: []byte("\u009b\u202e\xff")}}},
	}
	f.Produce(f.dlt, records...)
	var out bytes.Buffer
	f.equal("count", must(f.store.Export(t.Context(), deadletter.Filter{}, &out)), len(records))
	if strings.ContainsAny(out.String(), "\x1b\u009b\u202e") {
		t.Errorf("control characters in %q", out.String())
	}
	for i, line := range strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n") {
		var l deadletter.Letter
		f.check(json.Unmarshal([]byte(line), &l))
		got := kafka.Message{Key: l.Key, Value: l.Value}
		for _, h := range l.Headers {
			got.Headers = append(got.Headers, kafka.Header{Key: string(h.Key), Value: h.Value})
		}
		f.equal(line, got, records[i])
	}
}

// Exports are kept for years: fields may be added, but these must stay as they are.
func TestExportFormat(t *testing.T) {
	f := newFixture(t, 1)
	var headers batch.Headers
	envelope.Write(&headers, batch.Headers{}, &envelope.Envelope{
		Origin: envelope.Origin{Topic: "order-placed", Partition: 2, Offset: 17, Time: 1700000000000}, Group: "billing",
		Attempt: 4, Due: 1700000003350, FirstFailure: 1700000000250, ErrorType: "*errors.errorString", Error: "card declined", Reason: "exhausted", Replays: 1,
	}, envelope.Retry)
	m := kafka.Message{Key: []byte("order-1001"), Value: []byte(`{"cents":1999}`), Time: f.start}
	for key, value := range headers.All() {
		m.Headers = append(m.Headers, kafka.Header{Key: string(key), Value: value})
	}
	f.Produce(f.dlt, m)
	store := f.storeFor("billing")
	f.dismiss(store, everything)
	var out bytes.Buffer
	must(store.Export(t.Context(), deadletter.Filter{State: deadletter.AllDead}, &out))

	marked := must(store.Get(t.Context(), deadletter.Position{})).Mark.At
	got := strings.NewReplacer(
		f.dlt, "order-placed.DLT",
		marked.Format(time.RFC3339Nano), "2023-11-15T09:00:00Z",
		f.start.Format(time.RFC3339), "2023-11-14T22:13:23.351Z",
		string(must(json.Marshal(f.start.UnixMilli()))), "1700000003351",
	).Replace(out.String())
	if want := string(must(os.ReadFile("testdata/export-v1.jsonl"))); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
