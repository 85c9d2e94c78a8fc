package httphandler

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

const (
	maxExcerpt    = 512
	maxRetryAfter = time.Hour
)

// StatusError is an answer other than 2xx.
type StatusError struct {
	Code int

	endpoint, body string
}

// Error names the endpoint's host and the status. It never holds the response's body, so it is safe to log.
func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("POST %s: %d %s", e.endpoint, e.Code, http.StatusText(e.Code)))
}

// Detail returns the start of the response's body, which the engine adds to the record's error header.
func (e *StatusError) Detail() string { return e.body }

// Status matches the failures that were answered with one of codes.
func Status(codes ...int) retry.Matcher {
	return func(err error) bool {
		status, ok := errors.AsType[*StatusError](err)
		return ok && slices.Contains(codes, status.Code)
	}
}

// refusal is the outcome of an answer other than 2xx.
func (e *endpoint) refusal(response *http.Response) error {
	code := response.StatusCode
	status := &StatusError{Code: code, endpoint: e.name}
	if code >= http.StatusOK { // The body of a 101 is the raw connection, which no context ends.
		limit := maxExcerpt
		if len(e.secrets) > 0 {
			limit += len(e.secrets[0]) // A secret that straddles the cut must be seen whole.
		}
		body, _ := io.ReadAll(io.LimitReader(response.Body, int64(limit))) // A part of it is still of use.
		status.body = e.excerpt(string(body))
	}
	var err error = status
	if wait := retryAfter(response.Header, time.Now()); wait > 0 {
		err = retry.After(wait, err)
	}
	switch code {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired,
		http.StatusUnsupportedMediaType, http.StatusBadGateway, http.StatusServiceUnavailable:
		return retry.Down(err)
	case http.StatusNotFound, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return err
	}
	switch {
	case code < http.StatusBadRequest:
		return retry.Down(err)
	case code < http.StatusInternalServerError:
		return retry.Permanent(status)
	}
	return err
}

// retryAfter returns the wait that an answer asks for, or 0. A date counts from the endpoint's own clock.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
		now = theirs
	}
	return min(max(at.Sub(now), 0), maxRetryAfter)
}

// excerpt returns the start of what the endpoint said, as text. Error pages like to repeat the request's
// address and headers, so our credentials are struck out of it.
func (e *endpoint) excerpt(s string) string {
	for _, secret := range e.secrets {
		s = strings.ReplaceAll(s, secret, strings.Repeat("*", len(secret)))
	}
	return strings.TrimSpace(strings.ToValidUTF8(s[:min(len(s), maxExcerpt)], "?"))
}

// secretsOf returns the parts of a request that may be credentials, the longest first.
func secretsOf(u *url.URL, header http.Header) []string {
	words := strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' || r == '=' })
	for _, values := range u.Query() {
		words = append(words, values...)
	}
	for _, values := range header {
		words = append(words, strings.Fields(values[0])...)
	}
	words = append(words, u.User.Username())
	secrets := slices.DeleteFunc(words, func(word string) bool { return len(word) < 8 }) // "Bearer", "v=2"
	for segment := range strings.SplitSeq(u.EscapedPath(), "/") {
		if len(segment) >= 20 { // a webhook's token rather than a word
			secrets = append(secrets, segment)
		}
	}
	if password, _ := u.User.Password(); password != "" {
		secrets = append(secrets, password)
	}
	if u.RawQuery != "" {
		secrets = append(secrets, "?"+u.RawQuery)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}
