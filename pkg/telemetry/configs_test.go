package telemetry_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"go.yaml.in/yaml/v3"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
)

const (
	alertsPath    = "../../configs/monitoring/alerts.yaml"
	dashboardPath = "../../configs/monitoring/dashboard.json"
	manualPath    = "../../docs/monitoring.md"
	runbookPath   = "../../docs/runbook.md"
)

type alert struct {
	Alert, Expr string
	Annotations map[string]string
}

func alerts(t *testing.T) (all []alert) {
	var file struct{ Groups []struct{ Rules []alert } }
	if err := yaml.Unmarshal(must(os.ReadFile(alertsPath)), &file); err != nil || len(file.Groups) == 0 {
		t.Fatalf("no rules: %v", err)
	}
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

func dashboardQueries(t *testing.T) (all []string) {
	var file struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal(must(os.ReadFile(dashboardPath)), &file); err != nil || len(file.Panels) == 0 {
		t.Fatalf("no panels: %v", err)
	}
	for _, panel := range file.Panels {
		for _, target := range panel.Targets {
			all = append(all, target.Expr)
		}
	}
	return all
}

// scrapeEverything brings about a blocked key, a waiting retry and a dead letter, without which some series are absent.
func scrapeEverything(t *testing.T) string {
	f := newFixture(t, time.Hour)
	f.cfg.Order = retry.Strict
	consumers := []*retry.Consumer{must(retry.New(f.cfg, func(_ context.Context, m *retry.Message) error {
		if m.Key == nil {
			return retry.Permanent(errors.New("bad"))
		}
		return errors.New("busy")
	}))}
	s := f.site(consumers, telemetry.NewStatusCollector(f.readers(f.Cluster()), nil))
	f.start(consumers...)
	s.await("/readyz", http.StatusOK)
	f.Produce(f.cfg.Route.Topic, kafka.Message{}, kafka.Message{Key: []byte("a")})
	f.Produce(f.cfg.Route.Tiers()[0].Topic, kafka.Message{})
	return s.await("/metrics", http.StatusOK, "status_oldest_dead_letter", "status_oldest_blocked_key", "status_next_due")
}

func TestEveryMetricThatIsNamedExistsAndIsDocumented(t *testing.T) {
	t.Parallel()
	page := scrapeEverything(t)
	exists := func(name, label string) bool {
		return regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[{ ].*` + regexp.QuoteMeta(label)).MatchString(page)
	}
	names := regexp.MustCompile(`\breprise_[a-z_]*[a-z]\b`)
	for _, path := range []string{alertsPath, dashboardPath, manualPath, runbookPath} {
		for _, name := range names.FindAllString(string(must(os.ReadFile(path))), -1) {
			if !exists(name, "") {
				t.Errorf("%s names %s, which does not exist", path, name)
			}
		}
	}

	queries := dashboardQueries(t)
	for _, a := range alerts(t) {
		queries = append(queries, a.Expr)
	}
	selectors, matchers := regexp.MustCompile(`(reprise_\w+)\{([^}]*)`), regexp.MustCompile(`(\w+)!?=("[^"]*")`)
	groupings := regexp.MustCompile(`by \(([^)]*)\) \((?:\w+\(|time\(\) - )*(reprise_\w+)`)
	for _, query := range queries {
		for _, selector := range selectors.FindAllStringSubmatch(query, -1) {
			for _, matcher := range matchers.FindAllStringSubmatch(selector[2], -1) {
				if !exists(selector[1], matcher[1]+"="+matcher[2]) {
					t.Errorf("%s has no series for %s", selector[1], matcher[0])
				}
			}
		}
		for _, grouping := range groupings.FindAllStringSubmatch(query, -1) {
			for label := range strings.SplitSeq(grouping[1], ", ") {
				if !exists(grouping[2], label+`="`) {
					t.Errorf("%s has no label %s", grouping[2], label)
				}
			}
		}
	}

	documented := names.FindAllString(string(must(os.ReadFile(manualPath))), -1)
	for _, family := range regexp.MustCompile(`# TYPE (reprise_\w+)`).FindAllStringSubmatch(page, -1) {
		if !slices.Contains(documented, family[1]) {
			t.Errorf("%s lacks %s", manualPath, family[1])
		}
	}
}

func TestEveryAlertLinksToItsSectionOfTheRunbook(t *testing.T) {
	t.Parallel()
	runbook := string(must(os.ReadFile(runbookPath)))
	for _, a := range alerts(t) {
		if !strings.Contains(runbook, "\n## "+a.Alert+"\n") || !strings.HasSuffix(a.Annotations["runbook_url"], "runbook.md#"+strings.ToLower(a.Alert)) {
			t.Errorf("%s has no section, or no link to it", a.Alert)
		}
	}
}
