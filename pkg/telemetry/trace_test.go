package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
)

const producerSpan = "00000000000000aa"

func traceID(n int) string { return fmt.Sprintf("%032x", n) }

func traced(n int) kafka.Message {
	return kafka.Message{Topic: "orders", Key: []byte("SECRET-key"), Value: []byte("SECRET-value"), Headers: []kafka.Header{
		{Key: "traceparent", Value: []byte("00-" + traceID(n) + "-" + producerSpan + "-01")},
	}}
}

func newRecorder() (trace.TracerProvider, *tracetest.InMemoryExporter) {
	spans := tracetest.NewInMemoryExporter()
	return sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans)), spans
}

func attributeOf(span tracetest.SpanStub, key attribute.Key) string {
	value, _ := new(attribute.NewSet(span.Attributes...)).Value(key)
	return value.String()
}

func TestEveryAttemptContinuesTheProducersTrace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Millisecond, 2*time.Millisecond)
	provider, recorder := newRecorder()
	f.start(must(retry.New(f.cfg, telemetry.Trace(provider)(func(ctx context.Context, m *retry.Message) error {
		if got := trace.SpanContextFromContext(ctx); got.TraceID().String() != traceID(1) || got.IsRemote() {
			t.Errorf("the handler runs in %v", got)
		}
		if m.Attempt() == 2 {
			panic(string(m.Value))
		}
		return retry.After(0, fmt.Errorf("order %s: %w", m.Key, errors.New(string(m.Value))))
	}))))
	f.Produce(f.cfg.Route.Topic, traced(1))
	f.Await(f.cfg.Route.DeadLetter("").Topic, 1)

	var got []string
	for _, span := range recorder.GetSpans() {
		if span.Parent.SpanID().String() != producerSpan || span.SpanKind != trace.SpanKindConsumer || span.Status.Code != codes.Error {
			t.Errorf("got %+v", span)
		}
		if text := fmt.Sprint(span.Name, span.Attributes, span.Events, span.Status); strings.Contains(text, "SECRET") {
			t.Errorf("a span quotes the record: %s", text)
		}
		line := fmt.Sprintln(span.Name, attributeOf(span, "reprise.attempt"), attributeOf(span, "messaging.destination.name"), attributeOf(span, "error.type"))
		got = append(got, strings.ReplaceAll(line, f.cfg.Route.Topic, "T"))
	}
	want := []string{"process T 1 T *errors.errorString\n", "process T 2 T-retry-0 panic\n", "process T 3 T-retry-1 *errors.errorString\n"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARecordWithoutATraceDoesNotJoinTheProgramsOwn(t *testing.T) {
	t.Parallel()
	provider, recorder := newRecorder()
	ctx, _ := provider.Tracer("").Start(t.Context(), "main")
	damaged := kafka.Message{Topic: "orders", Headers: []kafka.Header{{Key: "traceparent", Value: []byte("\xff")}}}
	if err := telemetry.Trace(provider)(func(context.Context, *retry.Message) error { return nil })(ctx, retry.NewMessage(damaged)); err != nil {
		t.Fatal(err)
	}
	if span := recorder.GetSpans()[0]; span.Parent.IsValid() || span.Status.Code != codes.Unset {
		t.Errorf("got %+v", span)
	}
}

func TestEachRecordOfABatchHasItsOwnResultInItsOwnTrace(t *testing.T) {
	t.Parallel()
	provider, recorder := newRecorder()
	messages := []*retry.Message{retry.NewMessage(traced(1)), retry.NewMessage(traced(2)), retry.NewMessage(kafka.Message{Topic: "orders"})}
	err := telemetry.TraceBatch(provider, func(context.Context, []*retry.Message) error {
		return retry.BatchError{messages[1]: errors.New("busy")}
	})(t.Context(), messages)
	if failed, ok := err.(retry.BatchError); !ok || len(failed) != 1 { //nolint:errorlint // it must come back unwrapped
		t.Fatalf("got %#v", err)
	}
	spans := recorder.GetSpans()
	if len(spans) != 3 {
		t.Fatalf("got %d spans, want two records and the call", len(spans))
	}
	call := spans[2]
	if len(call.Links) != 2 || call.Parent.IsValid() || attributeOf(call, "messaging.batch.message_count") != "3" {
		t.Errorf("the call is %+v", call)
	}
	for i, want := range []codes.Code{codes.Unset, codes.Error} {
		span := spans[i]
		if span.Parent.TraceID().String() != traceID(i+1) || span.Status.Code != want || !span.Links[0].SpanContext.Equal(call.SpanContext) {
			t.Errorf("record %d is %+v", i, span)
		}
	}
}
