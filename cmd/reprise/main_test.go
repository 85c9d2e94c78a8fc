package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type result struct {
	code           int
	stdout, stderr string
}

// reprise runs one command line in this process, with no terminal.
func reprise(t *testing.T, args ...string) result {
	t.Helper()
	stdin, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	var stdout, stderr bytes.Buffer
	code := execute(t.Context(), args, stdin, &stdout, &stderr)
	return result{code, stdout.String(), stderr.String()}
}

// expect fails the test unless the command ended with code and printed each of texts, on either stream.
func (r result) expect(t *testing.T, code int, texts ...string) {
	t.Helper()
	if r.code != code {
		t.Fatalf("exit status %d, want %d\n%s%s", r.code, code, r.stdout, r.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			t.Errorf("output lacks %q:\n%s%s", text, r.stdout, r.stderr)
		}
	}
}

func writeConfig(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "reprise.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMistakesOnTheCommandLineSayWhatToDo(t *testing.T) {
	t.Parallel()
	twoGroups := writeConfig(t, "brokers: [localhost:9092]\nroutes: [{topic: a, group: g}, {topic: a, group: h}]")
	for want, args := range map[string][]string{
		"Did you mean this?":            {"valdate"},
		"Run 'reprise plan --help'":     {"plan", "--nope"},
		"use text or json":              {"plan", "-o", "yaml"},
		"start one like this":           {"plan", "-c", filepath.Join(t.TempDir(), "none.yaml")},
		"reprise validate -c my.yaml":   {"validate", "my.yaml"},
		"has a (group g), a (group h)":  {"plan", "-c", twoGroups, "b"},
		`no route has the group "typo"`: {"plan", "-c", twoGroups, "-g", "typo"},
	} {
		r := reprise(t, args...)
		if r.expect(t, 1, want); r.stdout != "" {
			t.Errorf("%v wrote to standard output: %s", args, r.stdout)
		}
	}
}

func TestVersion(t *testing.T) {
	t.Parallel()
	reprise(t, "version").expect(t, 0, "reprise ", "go1.")
	reprise(t, "version", "-o", "json").expect(t, 0, `"platform"`)
}

func TestCompletionsOfferTheConfigsRoutes(t *testing.T) {
	t.Parallel()
	path := writeConfig(t, smallestConfig)
	reprise(t, "completion", "bash").expect(t, 0, "__start_reprise")
	reprise(t, "__complete", "plan", "-c", path, "").expect(t, 0, "order-placed\n")
	reprise(t, "__complete", "plan", "-c", path, "--group", "").expect(t, 0, "billing\n")
}

func TestEveryVerbHasAnExample(t *testing.T) {
	t.Parallel()
	for verbs := rootCommand().Commands(); len(verbs) > 0; verbs = append(verbs[1:], verbs[0].Commands()...) {
		if verb := verbs[0]; !verb.HasSubCommands() && !strings.Contains(verb.Example, verb.CommandPath()) {
			t.Errorf("%s has no example", verb.CommandPath())
		}
	}
}
