package config

import (
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/spf13/pflag"
)

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	t.Setenv("REPRISE_BROKERS", "a:1, b:2")
	t.Setenv("REPRISE_LOG_LEVEL", "warn")
	t.Setenv("REPRISE_ROUTES_1_DELAYS", "1s,1d")
	t.Setenv("REPRISE_ROUTES_1_HTTP_URL", "http://from-variable")
	t.Setenv("REPRISE_PORT", "tcp://set-by-kubernetes:80")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("log-level", "", "")
	flags.String("concurrency", "", "")
	flags.String("client-id", "not given", "")
	if err := flags.Parse([]string{"--log-level=debug", "--concurrency=3"}); err != nil {
		t.Fatal(err)
	}

	cfg, err := load("reprise.yaml", minimal+"  - {topic: b, group: g, delays: [5s], http: {headers: {X-Kept: v}}}\nlog: {level: error}", flags)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "brokers", cfg.Routes[0].Cluster.Brokers, []string{"a:1", "b:2"})
	equal(t, "client ID", cfg.Cluster.ClientID, "")
	equal(t, "level", cfg.Log.Level, zerolog.DebugLevel)
	equal(t, "concurrency", []int{cfg.Routes[0].Concurrency, cfg.Routes[1].Concurrency}, []int{3, 3})
	equal(t, "delays", [][]time.Duration{cfg.Routes[0].Route.Delays, cfg.Routes[1].Route.Delays}, [][]time.Duration{nil, {time.Second, 24 * time.Hour}})
	equal(t, "endpoint", []string{cfg.Routes[1].HTTP.URL, cfg.Routes[1].HTTP.Headers["X-Kept"]}, []string{"http://from-variable", "v"})
}

func TestAProblemInAVariableNamesTheVariable(t *testing.T) {
	t.Setenv("REPRISE_ROUTES_0_DELAYS", "1s,5")
	t.Setenv("REPRISE_BROKER", "a:1")
	refuses(t, minimal+"    delays: [1s, 2s]", "REPRISE_ROUTES_0_DELAYS: routes[0].delays[1]: 5 has no unit")
	refuses(t, minimal, "REPRISE_BROKER: unknown variable; did you mean REPRISE_BROKERS?")
}

func TestASecretArrivesUnchanged(t *testing.T) {
	const secret = `p@ss: "#1" ${HOME}, $x`
	t.Setenv("KAFKA_PASSWORD", secret)
	dir := t.TempDir()
	write(t, dir, "password", "\ufeff"+secret+"\r\n")
	for _, setting := range []string{"password: ${KAFKA_PASSWORD}", "password_file: password", `password: 'p@ss: "#1" $${HOME}, $x'`} {
		cfg, err := Load(write(t, dir, "reprise.yaml", minimal+"tls: {}\nsasl:\n  mechanism: plain\n  username: ${NOT_SET_X:-ann}\n  "+setting))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, setting, cfg.Cluster.SASL.(hidden).mechanism.(plain.Mechanism), plain.Mechanism{Username: "ann", Password: secret})
	}

	cfg, err := Load(write(t, dir, "reprise.yaml", minimal+"    http: {url: 'http://a', header_files: {X-Key: password}}"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "header", cfg.Routes[0].HTTP.Headers["X-Key"], secret)
}
