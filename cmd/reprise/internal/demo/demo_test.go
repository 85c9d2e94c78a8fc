package demo_test

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/cmd/reprise/internal/demo"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

const beat = 400 * time.Millisecond

func play(t *testing.T, o demo.Options) string {
	t.Helper()
	var out strings.Builder
	o.Out, o.Beat = &out, beat
	if err := demo.Run(t.Context(), o); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return out.String()
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	for scenario, patterns := range map[string][]string{
		"orders": {
			`#1002 +retry-2 +4/4 +dead letter`, `#1004 +retry-1 +3/4 +paid`, `#1005 +main +1/4 +declined`,
			`#1006 +main +1/4 +dead letter`, `7 orders and 5 retries`, `4 paid`, `1 declined`, `2 dead letters`,
		},
		"strict": {`\nStrict\n +#1001 +placed, paid, shipped +in order\n +#1002 +placed, paid, shipped +in order`},
		"outage": {`Without the breaker: +\d+ paid, [1-9]\d* dead`, `With the breaker: +2000 paid, 0 dead`, `down .* holding`},
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			b := retrytest.NewBroker(t)
			out := play(t, demo.Options{Scenario: scenario, Brokers: b.Cluster().Brokers})
			for _, pattern := range patterns {
				if !regexp.MustCompile(pattern).MatchString(out) {
					t.Errorf("nothing matches %q in:\n%s", pattern, out)
				}
			}
			if bad := regexp.MustCompile(`(?m)[^ -~\n]|^.{81,}$| $`).FindString(out); bad != "" {
				t.Errorf("%q is not fit for a pipe or 80 columns, in:\n%s", bad, out)
			}
		})
	}
}

func TestKeepFindsTheDeadLettersOnTheEmbeddedBroker(t *testing.T) {
	t.Parallel()
	var letters []kafka.Message
	out := play(t, demo.Options{Color: true, Keep: func(_ context.Context, routes []retry.Config) error {
		letters = retrytest.BrokerAt(t, routes[0].Cluster.Brokers...).Await("order-placed.DLT", 0)
		return nil
	}})
	if len(letters) != 2 || !strings.Contains(out, "\x1b[31m2 dead letters\x1b[0m") {
		t.Errorf("the topic holds %d dead letters, and the demo said:\n%s", len(letters), out)
	}
}

// interrupter presses Ctrl-C at the first retry, and notes the main topic's name.
type interrupter struct {
	topic  string
	cancel func()
}

func (w *interrupter) Write(line []byte) (int, error) {
	if w.topic == "" {
		w.topic = string(regexp.MustCompile(`order-placed-demo-\w+`).Find(line))
	}
	if strings.Contains(string(line), "again in") {
		w.cancel()
	}
	return len(line), nil
}

func TestAnInterruptedDemoDeletesItsOwnTopicsAndNoOthers(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	theirs := b.Topic("order-placed", 1)
	ctx, cancel := context.WithCancel(t.Context())
	out := &interrupter{cancel: cancel}
	if err := demo.Run(ctx, demo.Options{Brokers: b.Cluster().Brokers, Out: out, Beat: beat}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the interruption", err)
	}
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(b.Cluster().Brokers...), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) { // A broker learns of a deletion late.
		topics, err := admin.ListTopics(t.Context())
		if err == nil && topics.Has(theirs) && !strings.Contains(strings.Join(topics.Names(), " "), out.topic) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("want %s and no %s*; got %v, %v", theirs, out.topic, topics.Names(), err)
		}
	}
}

func TestAnUnknownScenarioIsRefused(t *testing.T) {
	t.Parallel()
	if err := demo.Run(t.Context(), demo.Options{Scenario: "chaos", Out: io.Discard}); err == nil || !strings.Contains(err.Error(), `"chaos"`) {
		t.Errorf("got %v", err)
	}
}
