package retry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

type fieldMissingError struct{ field string }

func (e *fieldMissingError) Error() string { return e.field + " is missing" }

// returning returns the error that is listed for a record's value.
func returning(results map[string]error) retry.Handler {
	return func(_ context.Context, m *retry.Message) error { return results[string(m.Value)] }
}

func TestClassificationDecidesWhatIsRetried(t *testing.T) {
	t.Parallel()
	results := map[string]error{
		"is":        fmt.Errorf("reading: %w", io.ErrUnexpectedEOF),
		"as":        errors.Join(errBoom, &fieldMissingError{"total"}),
		"function":  errors.New("SQLSTATE 23505"),
		"other":     errBoom,
		"after":     retry.After(time.Millisecond, io.ErrUnexpectedEOF),
		"permanent": retry.Permanent(io.ErrUnexpectedEOF),
	}
	listed := retry.Is(io.EOF, io.ErrUnexpectedEOF).Or(retry.As[*fieldMissingError]()).
		Or(func(err error) bool { return strings.Contains(err.Error(), "23505") })
	for name, c := range map[string]struct {
		cfg     retry.Config
		retried []string
	}{
		"no list":    {retry.Config{}, []string{"is", "as", "function", "other", "after"}},
		"allow list": {retry.Config{RetryOn: listed}, []string{"is", "as", "function", "after"}},
		"deny list":  {retry.Config{NoRetryOn: listed}, []string{"other", "after"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.cfg.Route.Attempts, c.cfg.Logger = 2, quiet()
			running := retrytest.NewBroker(t).Run(c.cfg, returning(results))
			for value := range results {
				attempts, reason := 1, retry.ReasonPermanent
				if slices.Contains(c.retried, value) {
					attempts, reason = 2, retry.ReasonExhausted
				}
				equal(t, "reason of "+value, running.Send(msg("", value)).DeadLetteredAfter(attempts).Reason, reason)
			}
		})
	}
}

func TestAnAllowListCanNameTimeoutsAndPanics(t *testing.T) {
	t.Parallel()
	for listed, target := range map[string]error{"timeout": retry.ErrTimeout, "panic": retry.ErrPanic} {
		t.Run(listed, func(t *testing.T) {
			t.Parallel()
			cfg := retry.Config{Route: topology.Route{Attempts: 2}, Timeout: soon, RetryOn: retry.Is(target), Logger: quiet()}
			if listed == "panic" {
				cfg.Timeout = never // or a stalled host could make a timeout of it
			}
			running := retrytest.NewBroker(t).Run(cfg, func(ctx context.Context, _ *retry.Message) error {
				if listed == "panic" {
					panic("oops")
				}
				<-ctx.Done()
				return errBoom
			})
			running.Send(msg("k", "v")).DeadLetteredAfter(2)
		})
	}
}

func TestTheFirstMatchingRuleChoosesTheDeadLetterTopic(t *testing.T) {
	t.Parallel()
	missing := &fieldMissingError{"total"}
	results := map[string]error{
		"validation": retry.Permanent(missing), "both": retry.Permanent(errors.Join(io.EOF, missing)),
		"exhausted": io.EOF, "same name": retry.Permanent(io.ErrClosedPipe), "unmatched": errBoom,
	}
	r := newRig(t, 2)
	r.cfg.DeadLetterRules = []retry.DeadLetterRule{
		{Name: "validation", When: retry.As[*fieldMissingError]()},
		{Name: "io", When: retry.Is(io.EOF)},
		{Name: "io", When: retry.Is(io.ErrClosedPipe)},
	}
	p := r.start(returning(results)).ready()
	r.awaitPartitions(r.topic+"-validation.DLT", 2)
	r.awaitPartitions(r.topic+"-io.DLT", 2)
	equal(t, "retention", r.setting(r.topic+"-io.DLT", "retention.ms"), "-1")
	for value := range results {
		r.send(msgOn(1, "", value))
	}

	p.awaitEvents(retry.DeadLettered, len(results))
	equalLists(t, "validation", r.valuesIn(r.topic+"-validation.DLT"), "both", "validation")
	equalLists(t, "io", r.valuesIn(r.topic+"-io.DLT"), "exhausted", "same name")
	equalLists(t, "plain", r.valuesIn(r.topic+".DLT"), "unmatched")
	equalLists(t, "retried, since a rule skips no retries", r.valuesIn(r.tier(0)), "exhausted", "unmatched")
}

func TestAMatcherThatPanicsLosesNoRecord(t *testing.T) {
	t.Parallel()
	broken := func(error) bool { panic("bad matcher") }
	cfg := retry.Config{Logger: quiet(), NoRetryOn: broken, DeadLetterRules: []retry.DeadLetterRule{{Name: "odd", When: broken}}}
	cfg.Route.Attempts = 2
	running := retrytest.NewBroker(t).Run(cfg, fail)

	dead := running.Send(msg("k", "v")).DeadLetteredAfter(2)
	equal(t, "topic", dead.To, running.Route.Topic+".DLT")
	contains(t, dead.Err.Error(), "bad matcher")
}

// valuesIn returns the values that a topic holds now, sorted.
func (r *rig) valuesIn(topic string) (texts []string) {
	r.t.Helper()
	for _, m := range r.Await(topic, 0) {
		texts = append(texts, string(m.Value))
	}
	slices.Sort(texts)
	return texts
}
