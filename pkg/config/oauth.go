package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/reprise-kafka/reprise/pkg/httphandler"
)

// tokenTimeout is shorter than the limit on a Kafka handshake, so that a silent token endpoint gets the blame.
const tokenTimeout = 8 * time.Second

// oauthBearer is SASL OAUTHBEARER (RFC 7628) with tokens from the client credentials grant.
type oauthBearer struct {
	endpoint   string // safe to log
	grant      clientcredentials.Config
	client     *http.Client
	extensions string             // in wire form
	token      chan *oauth2.Token // holds the last token, or nil; whoever takes it out may renew it
}

// What RFC 7628 allows in an extension.
var (
	extensionName  = regexp.MustCompile(`^[A-Za-z]+$`)
	extensionValue = regexp.MustCompile(`^[\x20-\x7e]+$`)
)

func (l *loader) oauthMechanism(s oauthSettings) *oauthBearer {
	endpoint := httphandler.Config{URL: s.TokenURL}
	if endpoint.Validate() != nil {
		l.report("sasl.oauth.token_url", "must be the address of the token endpoint, such as https://login.example.com/oauth2/token")
	}
	if s.ClientID == "" {
		l.report("sasl.oauth.client_id", "is required for OAUTHBEARER")
	}
	m := &oauthBearer{
		endpoint: endpoint.String(),
		grant: clientcredentials.Config{
			TokenURL:       s.TokenURL,
			ClientID:       s.ClientID,
			ClientSecret:   l.secret("sasl.oauth.client_secret", s.ClientSecret, s.ClientSecretFile),
			Scopes:         s.Scopes,
			EndpointParams: url.Values{},
		},
		client: &http.Client{
			Transport: &http.Transport{
				Proxy:             http.ProxyFromEnvironment,
				TLSClientConfig:   l.tlsConfig("sasl.oauth.tls", s.TLS),
				DisableKeepAlives: true,
			},
			// A redirect would carry the client secret to another address.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		token: make(chan *oauth2.Token, 1),
	}
	m.token <- nil
	for name, value := range s.Params {
		m.grant.EndpointParams.Set(name, value)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Extensions)) {
		if name == "auth" || !extensionName.MatchString(name) || !extensionValue.MatchString(s.Extensions[name]) {
			l.report("sasl.oauth.extensions."+name, "needs a name of letters only, other than auth, and a value in printable ASCII")
		}
		m.extensions += name + "=" + s.Extensions[name] + "\x01"
	}
	return m
}

func (*oauthBearer) Name() string { return "OAUTHBEARER" }

func (m *oauthBearer) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	var token *oauth2.Token
	select {
	case token = <-m.token:
		defer func() { m.token <- token }()
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("no OAuth token from %s: %w", m.endpoint, ctx.Err())
	}
	if !token.Valid() {
		ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, m.client), tokenTimeout)
		defer cancel()
		var err error
		if token, err = m.grant.Token(ctx); err != nil {
			return nil, nil, fmt.Errorf("no OAuth token from %s: %w", m.endpoint, tokenError(err))
		}
		if token.Expiry.IsZero() { // The endpoint did not say, and oauth2 would keep the token for ever.
			token.Expiry = time.Now().Add(time.Minute)
		}
	}
	return m, []byte("n,,\x01auth=Bearer " + token.AccessToken + "\x01" + m.extensions + "\x01"), nil
}

// Next ends the exchange. The broker answers a good token with nothing, and a bad one with its reason.
func (m *oauthBearer) Next(ctx context.Context, challenge []byte) (done bool, response []byte, err error) {
	if len(challenge) == 0 {
		return true, nil, nil
	}
	select {
	case <-m.token:
		m.token <- nil
	case <-ctx.Done():
	}
	return false, nil, fmt.Errorf("the broker refused the OAuth token with %.200q: %w", challenge, kafka.SASLAuthenticationFailed)
}

// tokenError says why the grant failed, without the address or the response's body: either may hold a secret.
func tokenError(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := fmt.Sprint(refusal.Response.StatusCode)
		if refusal.ErrorCode != "" {
			status += fmt.Sprintf(" %.40q", refusal.ErrorCode)
		}
		return fmt.Errorf("it answered %s; check the settings under sasl.oauth", status)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return errors.New("its answer held no access token; check sasl.oauth.token_url")
}
