// Package httphandler delivers records to an HTTP endpoint, and turns its answers into the outcomes of package
// retry. It is what `reprise run` uses; docs/http.md is the contract for the endpoint's author.
package httphandler

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

const (
	connectTimeout = 4 * time.Second // so that an address that drops packets is still probed every 5 seconds
	maxDrained     = 256 << 10       // past this much of a response, a new connection is cheaper than reading on
)

type endpoint struct {
	name        string // safe to log
	url         *url.URL
	host        string
	header      http.Header // the same for every request
	contentType string
	secrets     []string
	transport   *http.Transport
}

// New returns a handler that POSTs each record's value, unchanged, over reused connections.
//
//   - 2xx is success.
//   - No connection, a reset, 3xx (never followed), 401, 403, 405, 407, 415, 502 and 503 are [retry.Down].
//   - A timeout, 404, 408, 409, 429 and any other 5xx are retried, no sooner than Retry-After (at most an hour).
//   - Any other 4xx is [retry.Permanent].
//
// It honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY. The time limit is the context's.
func New(cfg Config) (retry.Handler, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	u, _ := url.Parse(cfg.URL) // Validate has parsed it.
	e := &endpoint{
		name:        cfg.String(),
		url:         u,
		header:      http.Header{"User-Agent": {"reprise"}},
		contentType: cfg.ContentType,
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     cfg.TLS.Clone(),
			TLSHandshakeTimeout: connectTimeout,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 1 << 16, // Concurrency is the real limit.
			IdleConnTimeout:     90 * time.Second,
			DisableCompression:  true,
		},
	}
	for name, value := range cfg.Headers {
		e.header.Set(name, value)
	}
	if password, _ := u.User.Password(); u.User != nil {
		e.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	e.host = e.header.Get("Host")
	e.secrets = secretsOf(u, e.header)
	u.User = nil
	return e.deliver, nil
}

func (e *endpoint) deliver(ctx context.Context, m *retry.Message) error {
	response, conn, err := e.post(ctx, m)
	if err != nil && conn == reused && ctx.Err() == nil {
		// The endpoint may just have closed an idle connection. The request has no GetBody, because net/http
		// would then resend a record that makes the endpoint hang up once on every connection in the pool.
		response, conn, err = e.post(ctx, m)
	}
	if err != nil {
		return e.noAnswer(ctx, conn, err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		err = e.refusal(response)
	}
	if response.Body != http.NoBody && response.StatusCode >= http.StatusOK {
		_, _ = io.CopyN(io.Discard, response.Body, maxDrained) // The status has decided; this only saves the connection.
	}
	return err
}

// connection says what a request was sent over.
type connection int32

const (
	none connection = iota
	fresh
	reused
	answering // one on which a response began, so the endpoint had the request
)

func (e *endpoint) post(ctx context.Context, m *retry.Message) (*http.Response, connection, error) {
	var conn atomic.Int32
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			if info.Reused {
				conn.Store(int32(reused))
			} else {
				conn.Store(int32(fresh))
			}
		},
		GotFirstResponseByte: func() { conn.Store(int32(answering)) },
	})
	request := http.Request{Method: http.MethodPost, URL: e.url, Host: e.host, Header: e.headerFor(ctx, m)}
	if len(m.Value) > 0 {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(m.Value)), int64(len(m.Value))
	} else { // With no body, net/http would resend it on every connection, if it found this header under its usual name.
		request.Header[strings.ToLower(headerIdempotency)] = request.Header[headerIdempotency]
		delete(request.Header, headerIdempotency)
	}
	response, err := e.transport.RoundTrip(request.WithContext(traced))
	return response, connection(conn.Load()), err
}

// noAnswer is the outcome of a request that got no status.
func (e *endpoint) noAnswer(ctx context.Context, conn connection, err error) error {
	prefix := "POST " + e.name + ": "
	_, network := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return &requestError{text: prefix + "cancelled", cause: ctx.Err()}
	case conn == none:
		return retry.Down(&requestError{text: prefix + "cannot connect: " + err.Error(), cause: err})
	case ctx.Err() != nil:
		return &requestError{text: prefix + "no answer within the timeout", cause: ctx.Err()}
	case network, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return retry.Down(&requestError{text: prefix + "the connection ended without an answer: " + err.Error(), cause: err})
	default: // net/http quotes what it could not parse, which may be a payload.
		return retry.Down(&requestError{text: prefix + "no valid HTTP answer", detail: e.excerpt(err.Error()), cause: err})
	}
}

type requestError struct {
	text, detail string
	cause        error
}

func (e *requestError) Error() string  { return e.text }
func (e *requestError) Detail() string { return e.detail }
func (e *requestError) Unwrap() error  { return e.cause }
