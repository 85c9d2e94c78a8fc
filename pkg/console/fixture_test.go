package console_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/console"
	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

// site is a console on a port of its own.
type site struct {
	*testing.T
	*httptest.Server
	console *console.Console
}

func serve(t *testing.T, cfg console.Config) site {
	c := must(console.New(cfg))
	t.Cleanup(c.Close)
	c.SetGlance(time.Minute) // so that a busy machine makes no result partial
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	return site{t, server, c}
}

// fixture is a provisioned route and its writable console.
type fixture struct {
	site
	*retrytest.Broker
	route   topology.Route
	list    string // the path of its dead letters
	written int
}

func newFixture(t *testing.T, adjust ...func(*console.Config)) *fixture {
	t.Parallel()
	f := &fixture{Broker: retrytest.NewBroker(t)}
	f.route = topology.Route{Topic: f.Topic("orders", 1), Group: f.Unique("billing/eu"), Delays: []time.Duration{time.Hour}}
	provision(t, f.Cluster(), f.route)
	cfg := console.Config{Cluster: f.Cluster(), Routes: []topology.Route{f.route}, Writable: true, By: "ana"}
	for _, change := range adjust {
		change(&cfg)
	}
	f.site, f.list = serve(t, cfg), cfg.Prefix+listOf(f.route)
	return f
}

func listOf(r topology.Route) string { return "/letters/" + r.Topic + "/" + url.PathEscape(r.Group) }

func provision(t *testing.T, cluster topology.Cluster, route topology.Route) {
	t.Helper()
	if _, _, err := topology.Provision(t.Context(), cluster, route, topology.Options{}); err != nil {
		t.Fatal(err)
	}
}

// unreachable returns a route whose broker refuses connections. Its port is our own end of a connection, so nothing
// else can come to listen there.
func unreachable(t *testing.T) console.Config {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	conn := must(net.Dial("tcp", l.Addr().String()))
	t.Cleanup(func() { conn.Close(); l.Close() })
	return console.Config{Cluster: topology.Cluster{Brokers: []string{conn.LocalAddr().String()}}, Routes: []topology.Route{{Topic: "orders", Group: "billing"}}}
}

// failed returns a record as the engine writes it after a failure.
func failed(route topology.Route, at time.Time, key, value string, e envelope.Envelope) kafka.Message {
	var user, all batch.Headers
	user.Add("traceparent", []byte("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"))
	user.Add("content-type", []byte("application/json"))
	e.Origin.Topic, e.Origin.Time = route.Topic, at.UnixMilli()-671_000
	e.Group, e.FirstFailure = route.Group, at.UnixMilli()-670_000
	envelope.Write(&all, user, &e, envelope.Retry)
	m := kafka.Message{Time: at, Key: []byte(key), Value: []byte(value)}
	for k, v := range all.All() {
		m.Headers = append(m.Headers, kafka.Header{Key: string(k), Value: v})
	}
	return m
}

// letter returns a dead letter, a second younger than the last.
func (f *fixture) letter(key, failure string) kafka.Message {
	f.written++
	at := time.Now().Add(-time.Hour + time.Duration(f.written)*time.Second)
	return failed(f.route, at, key, fmt.Sprintf(`{"order":%q}`, key), envelope.Envelope{
		Origin: envelope.Origin{Offset: int64(f.written)}, Attempt: 3, ErrorType: "*payments.Error", Error: failure, Reason: "exhausted",
	})
}

func (f *fixture) bury(letters ...kafka.Message) { f.Produce(f.route.DeadLetter("").Topic, letters...) }

// fill writes n dead letters with the keys order-0, order-1...
func (f *fixture) fill(n int) {
	letters := make([]kafka.Message, n)
	for i := range letters {
		letters[i] = f.letter(fmt.Sprint("order-", i), fmt.Sprintf("order %d timed out", i))
	}
	f.bury(letters...)
}

// replayed returns what has reached the first retry topic.
func (f *fixture) replayed() []kafka.Message { return f.Await(f.route.TierAfter(1).Topic, 0) }

// consume runs a route until the test ends, or until stop is called.
func consume(t *testing.T, cfg retry.Config, h retry.Handler) (stop func()) {
	t.Helper()
	cfg.Logger, cfg.Drain = new(zerolog.Nop()), time.Second
	consumer := must(retry.New(cfg, h))
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	done := make(chan struct{})
	var err error
	go func() {
		defer close(done)
		err = consumer.Run(ctx)
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	select {
	case <-consumer.Ready():
	case <-done:
		t.Fatal(err)
	}
	return stop
}

// page is a response, as a browser without JavaScript has it.
type page struct {
	site
	doc    *goquery.Document
	code   int
	header http.Header
	url    *url.URL
}

func (s site) open(response *http.Response, err error) page {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
	defer response.Body.Close()
	return page{s, must(goquery.NewDocumentFromReader(response.Body)), response.StatusCode, response.Header, response.Request.URL}
}

func (s site) get(path string) page {
	s.Helper()
	return s.open(s.Client().Get(s.URL + path))
}

func (s site) post(path string, form url.Values) page {
	s.Helper()
	return s.open(s.Client().PostForm(s.URL+path, form))
}

// await loads a page until it says all of texts.
func (s site) await(path string, texts ...string) page {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if p := s.get(path); p.lacks(texts) == "" || time.Now().After(deadline) {
			return p.says(http.StatusOK, texts...)
		}
	}
}

func (p page) texts(selector string) []string {
	return p.doc.Find(selector).Map(func(_ int, s *goquery.Selection) string { return strings.Join(strings.Fields(s.Text()), " ") })
}

func (p page) lacks(texts []string) string {
	for _, text := range texts {
		if !strings.Contains(p.texts("body")[0], text) {
			return text
		}
	}
	return ""
}

func (p page) says(code int, texts ...string) page {
	p.Helper()
	if missing := p.lacks(texts); p.code != code || missing != "" {
		p.Fatalf("%s: want status %d and %q, got %d:\n%s", p.url, code, missing, p.code, p.texts("body")[0])
	}
	return p
}

// has checks the text of each element that the selector finds.
func (p page) has(selector string, want ...string) page {
	p.Helper()
	if got := p.texts(selector); len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
		p.Fatalf("%s: %s is %q, want %q", p.url, selector, got, want)
	}
	return p
}

func (p page) lists(keys ...string) page { p.Helper(); return p.has("td.key a", keys...) }

// follow goes to the last link that has this text.
func (p page) follow(text string) page {
	p.Helper()
	href, ok := p.doc.Find(fmt.Sprintf("main a:contains(%q)", text)).Last().Attr("href")
	if !ok {
		p.Fatalf("%s has no link %q:\n%s", p.url, text, p.texts("body")[0])
	}
	return p.get(must(p.url.Parse(href)).RequestURI())
}

// submit sends the page's form for a change, with these names and values typed in.
func (p page) submit(typed ...string) page {
	p.Helper()
	form, values := p.doc.Find("form[method=post]"), url.Values{}
	for _, input := range form.Find("input").EachIter() {
		values.Add(input.AttrOr("name", ""), input.AttrOr("value", ""))
	}
	for _, area := range form.Find("textarea").EachIter() {
		values.Add(area.AttrOr("name", ""), strings.ReplaceAll(area.Text(), "\n", "\r\n"))
	}
	for i := 0; i < len(typed); i += 2 {
		values.Set(typed[i], typed[i+1])
	}
	return p.post(form.AttrOr("action", ""), values)
}

// ends waits on a job's page for the job's last words.
func (p page) ends(texts ...string) page {
	p.Helper()
	return p.says(http.StatusOK).await(p.url.RequestURI(), texts...)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
