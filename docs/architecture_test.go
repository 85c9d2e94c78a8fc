package docs_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/reprise-kafka/reprise/"

// rows is the table of packages in architecture.md.
var rows = [][]string{
	{"cmd/reprise"},
	{"pkg/config"},
	{"pkg/console", "pkg/httphandler", "pkg/telemetry", "pkg/idempotent", "pkg/retrytest"},
	{"pkg/deadletter", "pkg/status"},
	{"pkg/retry"},
	{"pkg/internal"},
	{"topology"},
}

func rowOf(path string) int {
	return slices.IndexFunc(rows, func(row []string) bool {
		return slices.ContainsFunc(row, func(folder string) bool { return strings.HasPrefix(path+"/", module+folder+"/") })
	})
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %v: %v", args, err)
	}
	return string(out)
}

func TestImportsPointDownTheTable(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../cmd/...", "../pkg/...", "../topology/...")) {
		paths := strings.Fields(line)
		own := rowOf(paths[0])
		if own < 0 {
			t.Errorf("%s is not in the table", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && rowOf(imported) < own {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

func TestTheLibraryLinksNothingOptional(t *testing.T) {
	for path := range strings.FieldsSeq(goList(t, "-deps", "../pkg/retry")) {
		for _, optional := range []string{"twmb/", "spf13/", "prometheus", "opentelemetry", "pgx", "mysql", "sqlite", "docker"} {
			if strings.Contains(path, optional) {
				t.Errorf("pkg/retry links %s", path)
			}
		}
	}
}
