package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/console"
)

func TestWhoIsAdmitted(t *testing.T) {
	t.Parallel()
	const here, elsewhere = "127.0.0.1:5000", "192.0.2.7:5000" // The requests are in memory: nothing is dialed.
	cfg := unreachable(t)
	open := serve(t, cfg).console
	cfg.Authenticate = console.Password("")
	blank := serve(t, cfg).console
	cfg.Authenticate, cfg.AllowHosts = console.Password("s3cret"), []string{"Ops.test"}
	locked := serve(t, cfg).console

	for name, c := range map[string]struct {
		console              *console.Console
		from, host, password string
		header               string
		want                 int
	}{
		"loopback":                   {open, here, "localhost:9465", "", "", http.StatusOK},
		"IPv6 loopback":              {open, "[::1]:5000", "[::1]:9465", "", "", http.StatusOK},
		"another machine":            {open, elsewhere, "localhost", "", "", http.StatusForbidden},
		"a proxy on loopback":        {open, here, "localhost", "", "X-Forwarded-For", http.StatusForbidden},
		"another kind of proxy":      {open, here, "localhost", "", "X-Real-IP", http.StatusForbidden},
		"an unknown name":            {open, here, "localhost.other.test", "", "", http.StatusForbidden},
		"no password":                {locked, here, "localhost", "", "", http.StatusUnauthorized},
		"a wrong password":           {locked, elsewhere, "ops.test", "s3cre", "", http.StatusUnauthorized},
		"an empty password":          {blank, here, "localhost", "", "", http.StatusUnauthorized},
		"the password, by name":      {locked, elsewhere, "ops.test.:443", "s3cret", "X-Forwarded-For", http.StatusOK},
		"the password, by address":   {locked, elsewhere, "192.0.2.1:9465", "s3cret", "", http.StatusOK},
		"the password, unknown name": {locked, elsewhere, "other.test", "s3cret", "", http.StatusForbidden},
	} {
		r, w := httptest.NewRequest(http.MethodGet, "/static/console.css", nil), httptest.NewRecorder()
		r.RemoteAddr, r.Host = c.from, c.host
		r.SetBasicAuth("ana", c.password)
		if c.header != "" {
			r.Header.Set(c.header, "192.0.2.7")
		}
		if c.console.ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%s: status %d, want %d", name, w.Code, c.want)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: the policy is %q", name, policy)
		}
	}
}

func TestAProxyThatAddsNoHeaderIsKnownByItsProtocol(t *testing.T) {
	t.Parallel()
	r, w := httptest.NewRequest(http.MethodGet, "/static/console.css", nil), httptest.NewRecorder()
	r.RemoteAddr, r.Host, r.ProtoMinor = "127.0.0.1:5000", "127.0.0.1:9465", 0
	if serve(t, unreachable(t)).console.ServeHTTP(w, r); w.Code != http.StatusForbidden {
		t.Errorf("status %d", w.Code)
	}
}

func TestAChangeFromAnotherOriginIsRefused(t *testing.T) {
	f := newFixture(t)
	f.fill(1)
	asOf := f.get(f.list+"/replay?all=1").doc.Find("[name=as_of]").AttrOr("value", "")
	send := func(header, value string) page {
		form := url.Values{"all": {"1"}, "job": {"j"}, "as_of": {asOf}}
		r := must(http.NewRequest(http.MethodPost, f.URL+f.list+"/replay", strings.NewReader(form.Encode())))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.Header.Set(header, value)
		return f.open(f.Client().Do(r))
	}
	send("Sec-Fetch-Site", "cross-site").says(http.StatusForbidden)
	send("Sec-Fetch-Site", "same-site").says(http.StatusForbidden)
	send("Origin", "http://other.test").says(http.StatusForbidden)
	f.get(f.list).lists("order-0")
	send("Sec-Fetch-Site", "same-origin").ends("Replayed 1 dead letter")
}

func TestReadOnlyIsEnforcedAndShown(t *testing.T) {
	f := newFixture(t, func(c *console.Config) { c.Writable = false })
	f.fill(1)
	f.get(f.list).says(http.StatusOK, "Read-only").has("[name=at], .actions").follow("order-0").has(".heading .actions")
	for _, verb := range []string{"/replay", "/dismiss"} {
		f.get(f.list+verb+"?all=1").says(http.StatusForbidden, "--writable")
		f.post(f.list+verb, url.Values{"all": {"1"}}).says(http.StatusForbidden, "read-only")
	}
}

func TestTheSignedInNameGoesIntoTheAuditTrail(t *testing.T) {
	f := newFixture(t, func(c *console.Config) { c.Authenticate = console.Password("s3cret") })
	f.fill(1)
	f.Client().Transport = signedIn{f.Client().Transport}
	f.get(f.list + "/dismiss?all=1").submit().ends("Dismissed 1")
	f.get(f.list+"/at/0:0").says(http.StatusOK, "dismissed by bo")
}

type signedIn struct{ http.RoundTripper }

func (s signedIn) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.SetBasicAuth("bo", "s3cret")
	return s.RoundTripper.RoundTrip(r)
}
