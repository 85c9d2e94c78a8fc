//go:build realkafka

package config

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
	"github.com/reprise-kafka/reprise/topology"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// identity writes a self-signed name.pem, its name.key, and a file with both.
func identity(t *testing.T, dir, name string) (certPath, bothPath string) {
	t.Helper()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	private := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
	write(t, dir, name+".key", private)
	return write(t, dir, name+".pem", cert), write(t, dir, name+".both", private+cert)
}

// tokenServer issues the unsigned tokens that Kafka's default validator takes, with the scope that was asked for.
func tokenServer(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		encode := base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"sub": "shop", "scope": %q, "exp": %d}`, r.FormValue("scope"), time.Now().Unix()+3600)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "%s.%s.", "expires_in": 3600}`, encode([]byte(`{"alg":"none"}`)), encode(claims))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func securedKafka(t *testing.T, dir string) *localkafka.Cluster {
	t.Helper()
	_, keystore := identity(t, dir, "broker")
	truststore, _ := identity(t, dir, "client")
	const jaas = "listener.name.sasl.%s.sasl.jaas.config=org.apache.kafka.common.security.%s required %s;"
	cluster := localkafka.New(t, localkafka.Options{
		Listeners: []string{"TLS:SSL", "MUTUAL:SSL", "SASL:SASL_SSL"},
		Properties: []string{
			"ssl.keystore.type=PEM", "ssl.keystore.location=" + keystore,
			"ssl.truststore.type=PEM", "ssl.truststore.location=" + truststore,
			"listener.name.mutual.ssl.client.auth=required",
			"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			fmt.Sprintf(jaas, "plain", "plain.PlainLoginModule", `user_ann="hunter2"`),
			fmt.Sprintf(jaas, "scram-sha-256", "scram.ScramLoginModule", ""),
			fmt.Sprintf(jaas, "scram-sha-512", "scram.ScramLoginModule", ""),
			fmt.Sprintf(jaas, "oauthbearer", "oauthbearer.OAuthBearerLoginModule", `unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka"`),
		},
	})
	admin := must(kadm.NewOptClient(kgo.SeedBrokers(cluster.Brokers...)))
	defer admin.Close()
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		user := kadm.UpsertSCRAM{User: "ann", Password: "hunter2", Mechanism: mechanism, Iterations: 4096}
		if err := must(admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{user})).Error(); err != nil {
			t.Fatal(err)
		}
	}
	return cluster
}

func TestSecuredListeners(t *testing.T) {
	dir := t.TempDir()
	cluster := securedKafka(t, dir)
	t.Setenv(retrytest.BrokersEnv, cluster.Brokers[0])
	routeFor := func(t *testing.T, listener, settings, topic string) retry.Config {
		t.Helper()
		text := fmt.Sprintf("brokers: %s\nroutes: [{topic: %s, group: %[2]s, delays: [10ms]}]\n%s", cluster.Listeners[listener][0], topic, settings)
		return must(Load(write(t, dir, topic+".yaml", text))).Routes[0].Config
	}
	const trusting = "tls: {ca_file: broker.pem}\n"
	password := func(mechanism, password string) string {
		return trusting + fmt.Sprintf("sasl: {mechanism: %s, username: ann, password: %s}", mechanism, password)
	}
	oauth := func(scope string) string {
		return trusting + fmt.Sprintf("sasl: {mechanism: OAUTHBEARER, oauth: {token_url: %q, client_id: shop, client_secret: hunter2, scopes: %s}}", tokenServer(t), scope)
	}

	for _, c := range []struct{ name, listener, right, wrong, cause string }{
		{"TLS", "TLS", trusting, "tls: {ca_file: client.pem}", "certificate"},
		{"mutual TLS", "MUTUAL", "tls: {ca_file: broker.pem, cert_file: client.pem, key_file: client.key}", trusting, "TLS"},
		{"PLAIN", "SASL", password("PLAIN", "hunter2"), password("PLAIN", "hunter22"), "credentials"},
		{"SCRAM-SHA-256", "SASL", password("SCRAM-SHA-256", "hunter2"), password("SCRAM-SHA-256", "hunter22"), "credentials"},
		{"SCRAM-SHA-512", "SASL", password("SCRAM-SHA-512", "hunter2"), password("SCRAM-SHA-512", "hunter22"), "credentials"},
		{"OAUTHBEARER", "SASL", oauth("kafka"), oauth("other"), "credentials"},
	} {
		t.Run(c.name, func(t *testing.T) {
			broker := retrytest.NewBroker(t)
			topic := broker.Topic("orders", 1)

			wrong := routeFor(t, c.listener, c.wrong, topic)
			_, err := topology.Inspect(t.Context(), wrong.Cluster, wrong.Route)
			if t.Log(err); err == nil || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the wrong settings gave %v, want %q and no secret", err, c.cause)
			}

			// One record's way to the dead-letter topic provisions, joins, fetches, produces and commits.
			right := routeFor(t, c.listener, c.right, topic)
			right.Logger = new(zerolog.Nop())
			broker.Produce(topic, kafka.Message{Value: []byte(c.name)})
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			done := make(chan error, 1)
			go func() {
				done <- retry.Run(ctx, right, func(context.Context, *retry.Message) error { return errors.New("fails") })
			}()
			equal(t, "dead letter", string(broker.Await(topic+".DLT", 1)[0].Value), c.name)
			stop()
			equal(t, "Run", <-done, nil)
		})
	}
}
