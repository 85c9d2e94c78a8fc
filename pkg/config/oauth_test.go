package config

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
)

func oauthFor(t *testing.T, tokenURL string) sasl.Mechanism {
	t.Helper()
	return mustLoad(t, minimal+fmt.Sprintf(`tls: {enabled: false}
sasl: {mechanism: OAUTHBEARER, oauth: {token_url: %q, client_id: shop,
  client_secret: hunter2, scopes: [kafka], params: {Audience: x}, extensions: {logicalCluster: lkc-1}}}`, tokenURL)).Cluster.SASL
}

func TestATokenIsReusedUntilItNearsExpiryOrIsRefused(t *testing.T) {
	t.Parallel()
	var issued atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		equal(t, "grant", []string{id, secret, r.FormValue("scope"), r.FormValue("Audience")}, []string{"shop", "hunter2", "kafka", "x"})
		n, lifetime := issued.Add(1), 3600
		if n == 1 {
			lifetime = 1
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "token-%d", "expires_in": %d}`, n, lifetime)
	}))
	defer server.Close()
	mechanism := oauthFor(t, server.URL)
	start := func(token string) sasl.StateMachine {
		t.Helper()
		session, first, err := mechanism.Start(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "first message", string(first), "n,,\x01auth=Bearer "+token+"\x01logicalCluster=lkc-1\x01\x01")
		return session
	}

	start("token-1")
	start("token-2")
	if _, _, err := start("token-2").Next(t.Context(), []byte(`{"status":"invalid_token"}`)); !errors.Is(err, kafka.SASLAuthenticationFailed) {
		t.Errorf("a refusal gave %v", err)
	}
	start("token-3")
}

func TestAFailedGrantGivesItsCauseAndNoSecret(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"error": "invalid_client", "error_description": "hunter2 is wrong"}`)
	}))
	for _, want := range []string{`401 "invalid_client"`, "refused"} {
		_, _, err := oauthFor(t, server.URL+"/token?key=hunter2").Start(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
		server.Close()
	}
}
