package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"github.com/reprise-kafka/reprise/pkg/httphandler"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	brokers = "brokers: [localhost:9092]\n"
	// minimal ends inside its route, on line 4.
	minimal = brokers + "routes:\n  - topic: orders\n    group: billing\n"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadText(text string) (*Config, error) {
	return load("reprise.yaml", text, pflag.NewFlagSet("", pflag.ContinueOnError))
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	cfg, err := loadText(text)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestWhatIsLeftOutKeepsTheLibrarysDefault(t *testing.T) {
	t.Parallel()
	equal(t, "route", mustLoad(t, minimal).Routes[0], Route{Config: retry.Config{
		Cluster: topology.Cluster{Brokers: []string{"localhost:9092"}},
		Route:   topology.Route{Topic: "orders", Group: "billing"},
	}})
	equal(t, "an empty list of delays", mustLoad(t, minimal+"    delays: []").Routes[0].Route.MaxAttempts(), 1)
}

func TestEveryDataSettingOfTheLibraryCanBeSet(t *testing.T) {
	t.Parallel()
	got := mustLoad(t, minimal+`
    delays: [1.5s, 1d12h]
    attempts: 5
    in_place: 100ms, 1s
    jitter: 0.25
    give_up_after: 1w
    partitions: 6
    names: {preset: spring, dead_letter: "{topic}-{name}-dead"}
    dead_letters: [{name: fraud}]
    former_groups: [old]
    concurrency: 8
    order: by-partition
    timeout: 2s
    drain: 3s
    session_timeout: 10s
    stages: main
    start: latest
    rate_limit: 2.5
    breaker: yes
    instance_id: pod-1
    memory_bytes: 16MiB
    max_batch_bytes: 2000000
    recoverer_headers: true
    batch: {size: 10, wait: 5ms}
client_id: shop
`).Routes[0].Config
	equal(t, "config", got, retry.Config{
		Cluster: topology.Cluster{Brokers: []string{"localhost:9092"}, ClientID: "shop"},
		Route: topology.Route{
			Topic: "orders", Group: "billing", Attempts: 5, Jitter: 0.25, GiveUpAfter: 7 * 24 * time.Hour, Partitions: 6,
			Delays:      []time.Duration{1500 * time.Millisecond, 36 * time.Hour},
			InPlace:     []time.Duration{100 * time.Millisecond, time.Second},
			Names:       topology.Names{Retry: topology.SpringNames().Retry, DeadLetter: "{topic}-{name}-dead"},
			DeadLetters: []string{"fraud"}, FormerGroups: []string{"old"},
		},
		Concurrency: 8, Order: retry.ByPartition, Timeout: 2 * time.Second, Drain: 3 * time.Second,
		SessionTimeout: 10 * time.Second, Stages: retry.MainOnly, Start: retry.Latest, RateLimit: 2.5, Breaker: true,
		InstanceID: "pod-1", MemoryBytes: 16 << 20, MaxBatchBytes: 2e6, RecovererHeaders: true,
		Batch: retry.Batch{Size: 10, Wait: 5 * time.Millisecond},
	})

	// A field that the library gains fails here until the file can set it.
	for _, settings := range []reflect.Value{reflect.ValueOf(got), reflect.ValueOf(got.Route)} {
		for field, value := range settings.Fields() {
			code := value.Kind() == reflect.Func || field.Name == "Logger" || field.Name == "DeadLetterRules"
			if _, named := fieldOf(reflect.TypeFor[routeSettings](), keyFor(field.Name)); !code &&
				(value.IsZero() || !named && field.Name != "Cluster" && field.Name != "Route") {
				t.Errorf("%s has no key %s", field.Name, keyFor(field.Name))
			}
		}
	}
}

func TestTextStaysAsItWasWritten(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"Order.Placed", "007", "1.10", "1e3", "no", "true", "2024-01-02", "0x1F"} {
		r := mustLoad(t, brokers+fmt.Sprintf(`routes: [{topic: %s, group: %[1]s, http: {url: "http://a", headers: {X-API.Key: %[1]s}}}]`, text)).Routes[0]
		equal(t, "names", []string{r.Route.Topic, r.Route.Group}, []string{text, text})
		equal(t, "headers", r.HTTP.Headers, map[string]string{"X-API.Key": text})
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(minimal)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"\ufeff" + minimal, strings.ReplaceAll(minimal, "\n", "\r\n"), wide, "---\n" + minimal + "---\n"} {
		cfg, err := Load(write(t, t.TempDir(), "reprise.yaml", text))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		equal(t, text, cfg, mustLoad(t, minimal))
	}
}

func TestRoutesShareSettingsThroughAnchors(t *testing.T) {
	t.Parallel()
	routes := mustLoad(t, brokers+`
x-base: &base {group: billing, concurrency: 4}
routes:
  - {concurrency: 9, <<: *base, topic: a}
  - {<<: [*base], topic: b}
`).Routes
	equal(t, "concurrency", []int{routes[0].Concurrency, routes[1].Concurrency}, []int{9, 4})
}

func TestStatusesChooseADeadLetterTopic(t *testing.T) {
	t.Parallel()
	r := mustLoad(t, minimal+"    no_retry_on: 501\n    dead_letters: [{name: client, when: [4xx, 599]}]").Routes[0]
	for code, want := range map[int]bool{399: false, 400: true, 499: true, 500: false, 599: true} {
		equal(t, fmt.Sprint(code), r.DeadLetterRules[0].When(retry.Permanent(&httphandler.StatusError{Code: code})), want)
	}
	equal(t, "no_retry_on", r.NoRetryOn(&httphandler.StatusError{Code: 501}), true)
}

func TestPrintingAConfigShowsNoSecret(t *testing.T) {
	t.Parallel()
	cfg := mustLoad(t, minimal+`    http: {url: "http://ann:hunter2@a", headers: {X-Key: hunter2}}
tls: {}
sasl: {mechanism: PLAIN, username: ann, password: hunter2}`)
	marshalled, err := json.Marshal(cfg.Cluster.SASL)
	if printed := fmt.Sprintf("%v %+v %#v %v %s", cfg, cfg, cfg, cfg.Routes[0].HTTP, marshalled); err != nil || strings.Contains(printed, "hunter2") {
		t.Error(printed, err)
	}
}

func TestATLSSectionTurnsTLSOnUnlessItSaysOtherwise(t *testing.T) {
	t.Parallel()
	for section, on := range map[string]bool{"{}": true, "{insecure_skip_verify: false}": true, "{enabled: false, server_name: a}": false} {
		equal(t, section, mustLoad(t, minimal+"tls: "+section).Cluster.TLS != nil, on)
	}
}

func TestRouteFindsExactlyOne(t *testing.T) {
	t.Parallel()
	cfg := mustLoad(t, minimal+"  - {topic: orders, group: audit}")
	if r, err := cfg.Route("orders", "audit"); err != nil || r.Route.Group != "audit" {
		t.Errorf("got %+v, %v", r, err)
	}
	for _, topic := range []string{"orders", "Orders"} {
		if _, err := cfg.Route(topic, ""); err == nil || !strings.Contains(err.Error(), "orders (group billing), orders (group audit)") {
			t.Errorf("%s: %v", topic, err)
		}
	}
}

func TestTheSamplesLoad(t *testing.T) {
	t.Setenv("KAFKA_PASSWORD", "x")
	t.Setenv("ORDERS_TOKEN", "x")
	for _, name := range []string{"reprise", "reference", "secure", "compose"} {
		if _, err := Load("../../configs/" + name + ".yaml"); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"../../configs/reference.yaml", "../../docs/configuration.md"} {
		text, err := readText(path)
		if err != nil {
			t.Fatal(err)
		}
		for sections := []reflect.Type{reflect.TypeFor[file]()}; len(sections) > 0; sections = sections[1:] {
			for field := range sections[0].Fields() {
				if key := field.Tag.Get(keyTag); !regexp.MustCompile(`\b` + key + "[:`.]").MatchString(text) {
					t.Errorf("%s lacks %s", path, key)
				}
				if field.Type.Kind() == reflect.Slice {
					field.Type = field.Type.Elem()
				}
				if isSection(field.Type) {
					sections = append(sections, field.Type)
				}
			}
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(minimal + "    delays: [1d, 5]\n    names: {retry: \"{topic}-r{ms}\"}\n    http: {url: \"http://a\", headers: {A: \"${B:-c}\"}}")
	f.Add("x-a: &a {<<: *a, topic: t}\nroutes: [*a, ~, {<<: [*a]}]\n---\n")
	f.Add(minimal + "sasl: {mechanism: oauthbearer, oauth: {extensions: {a: b}}}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "_file") {
			return // It would read whatever path the fuzzer made up.
		}
		if cfg, err := loadText(text); err == nil {
			for _, r := range cfg.Routes {
				if err := r.Validate(); err != nil {
					t.Errorf("loaded an invalid route: %v", err)
				}
			}
		}
	})
}
