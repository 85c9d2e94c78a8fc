package console_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

func TestAMessageShowsItsJourneyAndValue(t *testing.T) {
	f := newFixture(t)
	f.fill(1)
	f.bury(kafka.Message{})
	p := f.get(f.list).follow("order-0").says(http.StatusOK, "order 0 timed out", "*payments.Error", "after 2 attempts: exhausted",
		"Produced to "+f.route.Topic, "Trace ID4bf92f3577b34da6a3ce929d0e0e4736", "reprise dlt show "+f.route.Topic)
	p.has("#value pre", `{ "order": "order-0" }`).follow("Hex").says(http.StatusOK, "7b 22 6f 72")
	p.follow("All records of this message").lists("order-0")

	f.get(f.list+"/at/0:1").says(http.StatusOK, "Message with no key", "It names none").has("#value pre", "null")
	f.get(f.list + "/at/0:9").says(http.StatusNotFound)
	f.get(f.list + "/at/" + f.route.Topic + ":0:0").has("#value") // The main topic is not for browsing.
	f.get(f.list+"/at/nine").says(http.StatusBadRequest, "not a position")
}

func TestUsersTextStaysText(t *testing.T) {
	f := newFixture(t)
	const markup = "\"'></textarea></pre><i class=leak>\u202e"
	m := f.letter(markup, markup)
	m.Value, m.Headers = []byte(strings.TrimSuffix(markup, "\u202e")), append(m.Headers, kafka.Header{Key: markup, Value: []byte(markup)})
	f.bury(m)
	preview := f.get(f.list + "/replay?at=0:0")
	for _, p := range []page{f.get(f.list), preview, preview.submit("note", markup).ends("Replayed 1"), f.get(f.list + "/at/0:0")} {
		if p.says(http.StatusOK, `<i class=leak>\u202e`).has(".leak"); strings.Contains(p.doc.Text(), "\u202e") {
			t.Errorf("%s has a direction override", p.url)
		}
	}
}

func TestALargeRecordIsCutOnThePageAndWholeInDownloads(t *testing.T) {
	f := newFixture(t)
	m := f.letter(strings.Repeat("k", 100_000), "too large")
	m.Value = bytes.Repeat([]byte("<b>\xff"), 100_000)
	f.bury(m)
	for _, path := range []string{"", "/at/0:0", "/replay?at=0:0"} {
		if size := len(f.get(f.list + path).says(http.StatusOK).has("textarea").doc.Text()); size > 200_000 {
			t.Errorf("%s shows %d bytes", path, size)
		}
	}
	f.get(f.list+"/at/0:0").says(http.StatusOK, "This is only the start")

	fetch := func(file string) []byte {
		response, err := f.Client().Get(f.URL + f.list + "/at/0:0/" + file)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if h := response.Header; h.Get("Content-Type") != "application/octet-stream" || !strings.HasPrefix(h.Get("Content-Disposition"), "attachment") {
			t.Errorf("%s would open in the browser: %v", file, h)
		}
		return must(io.ReadAll(response.Body))
	}
	var whole deadletter.Letter
	if err := json.Unmarshal(fetch("record.json"), &whole); err != nil || !bytes.Equal(whole.Key, m.Key) || !bytes.Equal(fetch("value.bin"), m.Value) {
		t.Errorf("the downloads differ from the record: %v", err)
	}
}
