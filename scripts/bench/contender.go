//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/reprise-kafka/reprise/scripts/internal/springapp"
)

var (
	extraModes     = []string{"idempotent", "http", "metrics", "tracing"} // of reprise, in the program extras
	contenderNames = []string{
		"reprise", "reprise:json", "reprise:batch", "reprise:strict",
		"reprise:idempotent", "reprise:http", "reprise:metrics", "reprise:tracing",
		"ceiling", "spring", "spring:default",
	}
)

// contender is a program and one of its modes, written program:mode.
type contender struct {
	name, program, mode string
}

func newContender(name string) (contender, error) {
	if !slices.Contains(contenderNames, name) {
		return contender{}, fmt.Errorf("unknown contender %q; use %s", name, strings.Join(contenderNames, ", "))
	}
	program, mode, _ := strings.Cut(name, ":")
	if slices.Contains(extraModes, mode) {
		program = "extras"
	}
	return contender{name: name, program: program, mode: mode}, nil
}

// build returns the executable, or for Spring the class path.
func (c contender) build(ctx context.Context, root, dir string) (string, error) {
	sources, out := filepath.Join(root, "scripts", "bench", c.program), filepath.Join(dir, c.program)
	if c.program == "spring" {
		return springapp.Build(ctx, sources, out)
	}
	if text, err := exec.CommandContext(ctx, "go", "build", "-o", out, sources).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", c.program, err, text)
	}
	return out, nil
}

func (c contender) command(built string, w workload) []string {
	if c.program != "spring" {
		return []string{built, c.mode}
	}
	tuned := c.mode == ""
	argv := []string{
		cmp.Or(os.Getenv("JAVA"), "java"), "-Xmx1g", "-XX:+UseParallelGC", fmt.Sprint("-Dtuned=", tuned),
		"-cp", built, "bench.Contender",
	}
	threads := min(w.partitions, w.concurrency)
	if tuned && w.failing == 0 && w.instant() { // With nothing to wait for, few threads and large polls are faster.
		threads = min(threads, runtime.NumCPU())
		argv = append(argv, "--spring.kafka.consumer.max-poll-records=5000")
	}
	return append(argv, fmt.Sprint("--spring.kafka.listener.concurrency=", threads))
}
