package console

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// An Authenticator returns the name of the person behind a request, for the audit trail. If it returns false, it has
// written the response itself: a challenge, a redirect or a refusal.
type Authenticator func(http.ResponseWriter, *http.Request) (user string, ok bool)

// Password asks for HTTP basic authentication with one shared password and any user name. An empty password admits
// nobody. It travels unencrypted, so put TLS in front of the console on a network that you do not trust.
func Password(password string) Authenticator {
	want := sha256.Sum256([]byte(password))
	return func(w http.ResponseWriter, r *http.Request) (string, bool) {
		user, given, _ := r.BasicAuth()
		got := sha256.Sum256([]byte(given))
		if subtle.ConstantTimeCompare(got[:], want[:]) == 1 && given != "" {
			return user, true
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="reprise", charset="UTF-8"`)
		http.Error(w, "Sign in with your own name and the console's password.", http.StatusUnauthorized)
		return "", false
	}
}

const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

type userKey struct{}

func userOf(r *http.Request) string {
	user, _ := r.Context().Value(userKey{}).(string)
	return user
}

// Guard puts another handler, such as one for metrics, behind the console's own checks and authentication.
// A refusal is plain text, and says nothing about the routes.
func (c *Console) Guard(next http.Handler) http.Handler {
	crossOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentSecurityPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")

		if c.cfg.Authenticate == nil && !isLocal(r) {
			http.Error(w, "This console has no authentication, so it answers only its own machine, and no proxy.", http.StatusForbidden)
			return
		}
		if host := hostName(r.Host); !c.answersTo(host) {
			http.Error(w, fmt.Sprintf("This console does not answer to the name %.100q. Use its IP address, "+
				"or allow the name with --allow-host (in Go, Config.AllowHosts).", host), http.StatusForbidden)
			return
		}
		if crossOrigin.Check(r) != nil {
			http.Error(w, "Changes must come from the console's own pages.", http.StatusForbidden)
			return
		}
		if c.cfg.Authenticate != nil {
			user, ok := c.cfg.Authenticate(w, r)
			if !ok {
				return
			}
			r = r.WithContext(context.WithValue(r.Context(), userKey{}, strings.TrimSpace(user)))
		}
		next.ServeHTTP(w, r)
	})
}

func isLocal(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && peer.Addr().IsLoopback() && !isProxied(r)
}

// isProxied also counts HTTP/1.0, which no browser speaks, and which is the only trace of many a bare nginx proxy_pass.
func isProxied(r *http.Request) bool {
	traces := []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}
	return !r.ProtoAtLeast(1, 1) || slices.ContainsFunc(traces, func(name string) bool { return r.Header.Get(name) != "" })
}

// answersTo stops DNS rebinding, which needs a name that someone else controls. An IP address is never one.
func (c *Console) answersTo(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || host == "localhost" || slices.ContainsFunc(c.cfg.AllowHosts, func(h string) bool { return hostName(h) == host })
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}
