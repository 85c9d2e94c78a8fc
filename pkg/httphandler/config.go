package httphandler

import (
	"crypto/tls"
	"errors"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/reprise-kafka/reprise/topology"
)

// Config describes the endpoint.
type Config struct {
	// URL is the http or https address to POST to; required. A user and password in it are sent as basic
	// authentication. Errors and logs show only its scheme and host.
	URL string
	// ContentType is sent with every record. "" means the record's content-type header, else application/json.
	ContentType string
	// Headers are sent with every request, such as Authorization. Nil means none.
	Headers map[string]string
	// TLS is for https. Nil means the system's roots and no client certificate.
	TLS *tls.Config
}

// String returns the URL's scheme and host. Any other part of a Config may be a secret.
func (c Config) String() string {
	if urlProblem(c.URL) != "" {
		return "(invalid URL)"
	}
	u, _ := url.Parse(c.URL)
	return u.Scheme + "://" + u.Host
}

// Validate reports every problem as a [*topology.FieldError], without using the network.
// It never repeats the URL or a header's value.
func (c Config) Validate() error {
	var problems []error
	add := func(field, problem string) {
		if problem != "" {
			problems = append(problems, &topology.FieldError{Field: field, Problem: problem})
		}
	}
	add("URL", urlProblem(c.URL))
	if c.ContentType != "" && !isMediaType(c.ContentType) {
		add("ContentType", "is not a media type, such as application/json")
	}
	if u, err := url.Parse(c.URL); err == nil && u.Scheme == "http" && c.TLS != nil {
		add("TLS", "has no effect on an http:// address; use https://")
	}
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) {
			add("Headers", "a name holds a character that HTTP does not allow; use letters, digits and -")
			continue
		}
		canonical := http.CanonicalHeaderKey(name)
		if seen[canonical] {
			add("Headers."+name, "is given twice; HTTP ignores the case of names")
		}
		seen[canonical] = true
		add("Headers."+name, c.headerProblem(canonical, c.Headers[name]))
	}
	return errors.Join(problems...)
}

func urlProblem(address string) string {
	u, err := url.Parse(address)
	switch {
	case address == "":
		return "is required, such as http://localhost:8080/orders"
	case !strings.HasPrefix(strings.ToLower(address), "http://") && !strings.HasPrefix(strings.ToLower(address), "https://"):
		return "must start with http:// or https://"
	case err != nil || u.Hostname() == "" || strings.ContainsAny(address, " #"):
		return "is not a valid address; check its host and port, and percent-encode spaces, # and a password's punctuation"
	case strings.Contains(u.EscapedPath()+u.RawQuery, "@"): // In http://user:12/34@host, "user:12" parses as the host.
		return "has an @ after its host; percent-encode a password's punctuation, and write any other @ as %40"
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return "needs a port from 1 to 65535"
	}
	return ""
}

func (c Config) headerProblem(canonical, value string) string {
	switch canonical {
	case "Content-Type":
		return "has a setting of its own; use ContentType"
	case "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Trailer", headerIdempotency, "Traceparent", "Tracestate":
		return "is set for each request and cannot be configured"
	case "Host":
		if !httpguts.ValidHostHeader(value) {
			return "is not a host name"
		}
	case "Authorization":
		if u, err := url.Parse(c.URL); err == nil && u.User != nil {
			return "conflicts with the user and password in URL; keep one of them"
		}
	}
	if strings.HasPrefix(canonical, ownPrefix) {
		return "starts with " + ownPrefix + ", which is kept for what describes the record"
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return "holds a line break or another control character"
	}
	return ""
}

func isMediaType(s string) bool {
	mediaType, _, err := mime.ParseMediaType(s)
	return err == nil && strings.Contains(mediaType, "/") && httpguts.ValidHeaderFieldValue(s)
}
