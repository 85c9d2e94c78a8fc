// Package compose tests docker-compose.yml without a Docker engine. The folders here are its sample services.
package compose

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/types"
)

const root = "../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// loadProject reads the file as `docker compose config` does, with its schema and consistency checks.
func loadProject(t *testing.T) *types.Project {
	t.Helper()
	project, err := must(cli.NewProjectOptions([]string{filepath.Join(root, "docker-compose.yml")})).LoadProject(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return project
}

func TestServicesStayOnLoopbackAndNameWhatExists(t *testing.T) {
	t.Parallel()
	for name, service := range loadProject(t).Services {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes %s beyond loopback", name, port.Published)
			}
		}
		if len(service.Ports) > 0 && service.HealthCheck == nil {
			t.Errorf("%s has no health check", name)
		}
		if service.Environment["REPRISE_CONSOLE_PASSWORD"] != nil {
			t.Errorf("%s has a password that everyone can read", name)
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == types.VolumeTypeBind && err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		if build := service.Build; build != nil {
			dockerfile := string(must(os.ReadFile(filepath.Join(build.Context, build.Dockerfile))))
			if !strings.Contains(dockerfile, "FROM base AS "+build.Target+"\n") || !strings.Contains(dockerfile, " AS base\nUSER 65532") {
				t.Errorf("%s: the Dockerfile has no non-root stage %s", name, build.Target)
			}
		}
	}
}

func TestTheDockerfileCopiesAllThatItsProgramsImport(t *testing.T) {
	t.Parallel()
	dockerfile := string(must(os.ReadFile(filepath.Join(root, "scripts", "Dockerfile"))))
	programs := regexp.MustCompile(`-o /out/ (.*)`).FindStringSubmatch(dockerfile)[1]
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, strings.Fields(programs)...)...)
	list.Dir = root
	copied := regexp.MustCompile(`(?m)^COPY (\S+) \S+$`).FindAllStringSubmatch(dockerfile, -1)
	for path := range strings.FieldsSeq(string(must(list.Output()))) {
		dir, ours := strings.CutPrefix(path, "github.com/reprise-kafka/reprise/")
		if ours && !slices.ContainsFunc(copied, func(c []string) bool { return strings.HasPrefix(dir+"/", c[1]+"/") }) {
			t.Errorf("%s is not copied", dir)
		}
	}
}
