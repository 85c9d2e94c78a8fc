package httphandler

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/net/http/httpguts"

	"github.com/reprise-kafka/reprise/pkg/internal/eventkey"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

const (
	headerIdempotency = "Idempotency-Key"
	ownPrefix         = "Reprise-"
	// recordPrefix comes before each of the record's headers, so that none can pose as ours or as Authorization.
	recordPrefix = ownPrefix + "Header-"
)

// headerFor returns the request's headers for one delivery of m.
func (e *endpoint) headerFor(ctx context.Context, m *retry.Message) http.Header {
	const most = 12 // calls of set
	own := m.Headers()
	header := make(http.Header, len(e.header)+most+len(own))
	maps.Copy(header, e.header)

	values := make([]string, 0, most) // one allocation for all of them
	set := func(name, value string) {
		values = append(values, value)
		header[name] = values[len(values)-1 : len(values) : len(values)]
	}
	origin := m.Origin()
	id := m.ID()
	set(headerIdempotency, eventkey.Of(m.FirstGroup(), origin.Topic, id))
	set(ownPrefix+"Id", encodeValue(id))
	set(ownPrefix+"Topic", encodeValue(origin.Topic))
	set(ownPrefix+"Partition", strconv.Itoa(origin.Partition))
	set(ownPrefix+"Offset", strconv.FormatInt(origin.Offset, 10))
	set(ownPrefix+"Group", encodeValue(m.Group()))
	set(ownPrefix+"Attempt", strconv.Itoa(m.Attempt()))
	if !origin.Time.IsZero() {
		set(ownPrefix+"Timestamp", strconv.FormatInt(origin.Time.UnixMilli(), 10))
	}
	if m.Key != nil {
		set(ownPrefix+"Key", encodeValue(string(m.Key)))
	}
	if replays := m.Replays(); replays > 0 {
		set(ownPrefix+"Replays", strconv.Itoa(replays))
	}
	if m.Value == nil {
		set(ownPrefix+"Tombstone", "true")
	}

	var contentType string
	for _, h := range own {
		header.Add(recordPrefix+encodeName(h.Key), encodeValue(string(h.Value)))
		if e.contentType == "" && strings.EqualFold(h.Key, "content-type") && isMediaType(string(h.Value)) {
			contentType = string(h.Value)
		}
	}
	set("Content-Type", cmp.Or(e.contentType, contentType, "application/json"))
	injectTrace(ctx, m, header)
	return header
}

// injectTrace passes on the span in ctx or, if nothing traces this process, the producer's.
func injectTrace(ctx context.Context, m *retry.Message, header http.Header) {
	var w3c propagation.TraceContext
	if !trace.SpanContextFromContext(ctx).IsValid() {
		parent := m.Header("traceparent")
		if parent == nil {
			return
		}
		ctx = w3c.Extract(ctx, propagation.MapCarrier{"traceparent": string(parent), "tracestate": string(m.Header("tracestate"))})
	}
	w3c.Inject(ctx, propagation.HeaderCarrier(header))
}

// encodeValue percent-encodes %, bytes outside printable ASCII, and the outer spaces that HTTP would trim.
func encodeValue(s string) string {
	return percentEncode(s, func(i int) bool {
		return s[i] > ' ' && s[i] <= '~' || s[i] == ' ' && i > 0 && i < len(s)-1
	})
}

// encodeName percent-encodes % and the bytes that a header's name cannot hold.
func encodeName(s string) string {
	return percentEncode(s, func(i int) bool { return httpguts.IsTokenRune(rune(s[i])) })
}

func percentEncode(s string, keep func(i int) bool) string {
	const hex = "0123456789ABCDEF"
	var encoded []byte
	done := 0
	for i := range len(s) {
		if s[i] == '%' || !keep(i) {
			encoded = append(append(encoded, s[done:i]...), '%', hex[s[i]>>4], hex[s[i]&15])
			done = i + 1
		}
	}
	if encoded == nil {
		return s
	}
	return string(encoded) + s[done:]
}
