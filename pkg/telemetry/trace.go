package telemetry

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// Trace makes a span of each handler call. If the record carries a trace, the span is a child of the producer's, on
// every retry and replay; otherwise it starts a trace. W3C headers are always read, and so are those of the global
// propagator. A nil provider means the global one.
//
// Spans hold no key, value or error text, since an error may quote either.
func Trace(provider trace.TracerProvider) retry.Middleware {
	t := newTracer(provider)
	return func(next retry.Handler) retry.Handler {
		return func(ctx context.Context, m *retry.Message) error {
			ctx, span := t.start(t.extract(ctx, m), m, trace.WithAttributes(deliveryAttributes(m)...))
			return within(span, func() error { return next(ctx, m) })
		}
	}
}

// TraceBatch is [Trace] for batches. The call is one span, in a trace of its own, with links to the producers' spans.
// Each record that carries a trace also gets a span there, with its own result and a link to the call.
func TraceBatch(provider trace.TracerProvider, next retry.BatchHandler) retry.BatchHandler {
	t := newTracer(provider)
	return func(ctx context.Context, messages []*retry.Message) error {
		if len(messages) == 0 {
			return next(ctx, messages)
		}
		var links []trace.Link
		var traced []*retry.Message
		for _, m := range messages {
			if link := trace.LinkFromContext(t.extract(ctx, m)); link.SpanContext.IsValid() {
				links, traced = append(links, link), append(traced, m)
			}
		}
		ctx, call := t.start(ctx, messages[0], trace.WithNewRoot(), trace.WithLinks(links...),
			trace.WithAttributes(attribute.Int("messaging.batch.message_count", len(messages))))
		spans := make([]trace.Span, len(traced))
		for i, m := range traced {
			_, spans[i] = t.start(trace.ContextWithSpanContext(ctx, links[i].SpanContext), m,
				trace.WithLinks(trace.LinkFromContext(ctx)), trace.WithAttributes(deliveryAttributes(m)...))
		}

		var err error = panicError{}
		defer func() {
			for i, m := range traced {
				end(spans[i], errorOf(m, err))
			}
			if failed, ok := err.(retry.BatchError); ok && !anyFailed(failed) { //nolint:errorlint // see errorOf
				end(call, nil)
			} else {
				end(call, err)
			}
		}()
		err = next(ctx, messages)
		return err
	}
}

// errorOf returns one message's share of a batch's result.
func errorOf(m *retry.Message, err error) error {
	if failed, ok := err.(retry.BatchError); ok { //nolint:errorlint // a wrapped BatchError fails the whole batch
		return failed[m]
	}
	return err
}

func anyFailed(failed retry.BatchError) bool {
	for _, err := range failed {
		if err != nil {
			return true
		}
	}
	return false
}

type tracer struct{ trace.Tracer }

func newTracer(provider trace.TracerProvider) tracer {
	if provider == nil {
		provider = otel.GetTracerProvider()
	}
	return tracer{provider.Tracer("github.com/reprise-kafka/reprise/pkg/telemetry")}
}

// extract replaces any span in ctx, which would be that of whatever started the consumer, with the producer's or none.
func (tracer) extract(ctx context.Context, m *retry.Message) context.Context {
	ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	ctx = propagation.TraceContext{}.Extract(ctx, headers{m})
	return otel.GetTextMapPropagator().Extract(ctx, headers{m})
}

// start names a span after the main topic, so that all of a record's attempts have one name.
func (t tracer) start(ctx context.Context, m *retry.Message, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	topic := m.Origin().Topic
	return t.Start(ctx, "process "+topic, append(options, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		attribute.String("messaging.system", "kafka"),
		attribute.String("messaging.operation.name", "process"),
		attribute.String("messaging.operation.type", "process"),
		attribute.String("messaging.consumer.group.name", m.Group()),
		attribute.String("reprise.origin.topic", topic),
	))...)
}

func deliveryAttributes(m *retry.Message) []attribute.KeyValue {
	at := m.Position()
	attributes := []attribute.KeyValue{
		attribute.String("messaging.destination.name", at.Topic),
		attribute.String("messaging.destination.partition.id", strconv.Itoa(at.Partition)),
		attribute.Int64("messaging.kafka.offset", at.Offset),
		attribute.String("messaging.message.id", m.ID()),
		attribute.Int("reprise.attempt", m.Attempt()),
		attribute.Int("reprise.replays", m.Replays()),
	}
	if m.Value == nil {
		attributes = append(attributes, attribute.Bool("messaging.kafka.message.tombstone", true))
	}
	return attributes
}

// panicError is a call's result until it returns one.
type panicError struct{}

func (panicError) Error() string { return "panic" }

// within ends span with the result of call. It does not defer End itself, which would record a panic's text.
func within(span trace.Span, call func() error) error {
	var err error = panicError{}
	defer func() { end(span, err) }()
	err = call()
	return err
}

func end(span trace.Span, err error) {
	if err != nil && span.IsRecording() {
		kind := errorType(err)
		span.SetStatus(codes.Error, kind)
		span.SetAttributes(attribute.String("error.type", kind), attribute.Bool("reprise.permanent", retry.IsPermanent(err)))
	}
	span.End()
}

// errorType names the innermost error's Go type.
func errorType(err error) string {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	if _, ok := errors.AsType[panicError](err); ok {
		return "panic"
	}
	return fmt.Sprintf("%T", err)
}

// headers lets a propagator read a message.
type headers struct{ m *retry.Message }

func (h headers) Get(key string) string { return string(h.m.Header(key)) }
func (headers) Set(string, string)      {}

func (h headers) Keys() []string {
	var keys []string
	for _, header := range h.m.Headers() {
		keys = append(keys, header.Key)
	}
	return keys
}
