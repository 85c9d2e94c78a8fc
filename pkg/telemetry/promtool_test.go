//go:build services

package telemetry_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("promtool (from Debian's prometheus package) %v: %v\n%s", args, err, out)
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "rules", "--lint-fatal", alertsPath)
	promtool(t, "", "test", "rules", "testdata/alerts_test.yaml")
}

func TestDashboardQueriesParse(t *testing.T) {
	t.Parallel()
	var rules strings.Builder
	rules.WriteString("groups:\n- name: dashboard\n  rules:\n")
	for i, query := range dashboardQueries(t) {
		rules.WriteString("  - {record: q" + strconv.Itoa(i) + ", expr: " + strconv.Quote(strings.ReplaceAll(query, "$__rate_interval", "1m")) + "}\n")
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(path, []byte(rules.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "", "check", "rules", path)
}

func TestMetricsFollowPrometheusConventions(t *testing.T) {
	t.Parallel()
	promtool(t, scrapeEverything(t), "check", "metrics")
}
