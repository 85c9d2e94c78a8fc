//go:build services

package console_test

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/console"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

var screenshots = flag.String("screenshots", "", "a `folder` for a picture of each page, in each color scheme and width")

//go:embed testdata/audit.js
var audit string

// shop serves three running routes: one after an outage, one in strict order, and one that is stuck.
func shop(t *testing.T) (site, topology.Route) {
	broker := retrytest.NewBroker(t)
	name := broker.Unique
	if *screenshots != "" && os.Getenv(retrytest.BrokersEnv) == "" {
		name = func(plain string) string { return plain }
	}
	orders := topology.Route{Topic: name("order-placed"), Group: name("billing"), Partitions: 1, Delays: []time.Duration{time.Minute, 10 * time.Minute, time.Hour}}
	accounts := topology.Route{Topic: name("account-changed"), Group: name("ledger"), Partitions: 1, Delays: []time.Duration{5 * time.Minute}}
	invoices := topology.Route{Topic: name("invoice-issued"), Group: name("mailer"), Partitions: 1, DeadLetters: []string{"bounced"}, Delays: []time.Duration{30 * time.Second, 5 * time.Minute}}
	consume(t, retry.Config{Cluster: broker.Cluster(), Route: orders}, alwaysFails)
	consume(t, retry.Config{Cluster: broker.Cluster(), Route: accounts, Order: retry.Strict}, func(context.Context, *retry.Message) error {
		return errors.New("the account is locked")
	})
	jam(t, broker, invoices)

	random, now, n := rand.New(rand.NewPCG(7, 7)), time.Now(), 1000
	order := func(at time.Time, e envelope.Envelope) kafka.Message {
		n += 1 + random.IntN(20)
		e.Origin.Offset, e.Error = int64(n), strings.ReplaceAll(e.Error, "#", fmt.Sprint(n))
		value := fmt.Sprintf(`{"order":%d,"customer":"c-%d","amount":{"cents":%d,"currency":"EUR"},"items":["tea","cups"]}`, n, random.IntN(900), random.IntN(9000))
		return failed(orders, at, fmt.Sprint("order-", n), value, e)
	}
	timeout := envelope.Envelope{Attempt: 5, Reason: "exhausted", ErrorType: "*url.Error", Error: "charging order #: the gateway timed out"}
	rare := []envelope.Envelope{
		timeout,
		{Attempt: 2, Reason: "permanent", ErrorType: "*billing.InvalidOrder", Error: "order # has no billing address"},
		{Attempt: 5, Reason: "exhausted", ErrorType: "*pgconn.PgError", Error: "saving invoice #: deadlock detected"},
	}
	var letters, changes []kafka.Message
	for ago := 700; ago > 0; ago-- {
		at := now.Add(-time.Duration(ago) * time.Minute)
		for range random.IntN(max(1, 7-max(ago-230, 230-ago)/10)) {
			letters = append(letters, order(at, timeout))
		}
		if random.IntN(5) == 0 {
			letters = append(letters, order(at, rare[random.IntN(len(rare))]))
		}
	}
	broker.Produce(orders.DeadLetter("").Topic, letters...)
	for i, count := range []int{128, 37, 4} {
		var waiting []kafka.Message
		for range count {
			waiting = append(waiting, order(now, envelope.Envelope{Attempt: i + 2, Due: now.Add(orders.Delays[i]).UnixMilli(), Error: timeout.Error}))
		}
		broker.Produce(orders.TierAfter(i+1).Topic, waiting...)
	}
	for i := range 14 {
		changes = append(changes, kafka.Message{Key: fmt.Append(nil, "account-", i%3)})
	}
	broker.Produce(accounts.Topic, changes...)

	s := serve(t, console.Config{Cluster: broker.Cluster(), Routes: []topology.Route{orders, accounts, invoices}, Writable: true, By: "ana"})
	s.await("/", "3 keys blocked", "stuck: ")
	return s, orders
}

func TestEveryPageIsLegibleInLightAndDarkAndOnAPhone(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	s, orders := shop(t)
	list := listOf(orders)
	job := s.get(list+"/dismiss?at=0:1").submit("note", "refunded by hand").ends("Dismissed 1")
	for _, page := range []struct{ name, address string }{
		{"letters", s.URL + list},
		{"waiting", s.URL + list + "?state=waiting&error=gateway"},
		{"empty", s.URL + list + "?key=order-1"},
		{"letter", s.URL + list + "/at/0:1"},
		{"preview", s.URL + list + "/replay?all=1&error=gateway"},
		{"job", job.url.String()},
		{"missing", s.URL + list + "/at/0:99999"},
		{"unreachable", serve(t, unreachable(t)).URL},
		{"overview", s.URL},
	} {
		b.do(chromedp.Navigate(page.address))
		for _, look := range []struct {
			scheme string
			width  int64
		}{{"light", 1280}, {"dark", 1280}, {"light", 360}, {"dark", 360}} {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}
			must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
			b.do(chromedp.EmulateViewport(look.width, 900))
			if faults := b.eval(audit); faults != "" {
				t.Errorf("%s, %v:\n%s", page.name, look, faults)
			}
			if *screenshots != "" {
				b.do(chromedp.EmulateViewport(look.width, 1080))
				file := filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%d.png", page.name, look.scheme, look.width))
				if err := os.WriteFile(file, must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot())), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}
