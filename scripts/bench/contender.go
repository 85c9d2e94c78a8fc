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

var contenderNames = []string{"reprise", "reprise:json", "reprise:batch", "reprise:strict", "reprise:metrics", "ceiling", "spring", "spring:default"}

// contender is a program and one of its modes, written program:mode.
type contender struct {
	name, program, mode string
	built               string // the executable, or for Spring the class path
}

func newContender(name string) (contender, error) {
	if !slices.Contains(contenderNames, name) {
		return contender{}, fmt.Errorf("unknown contender %q; use %s", name, strings.Join(contenderNames, ", "))
	}
	program, mode, _ := strings.Cut(name, ":")
	return contender{name: name, program: program, mode: mode}, nil
}

func (c *contender) build(ctx context.Context, root, dir string) (err error) {
	sources, out := filepath.Join(root, "scripts", "bench", c.program), filepath.Join(dir, c.program)
	if c.program == "spring" {
		c.built, err = springapp.Build(ctx, sources, out)
		return err
	}
	c.built = out
	if text, err := exec.CommandContext(ctx, "go", "build", "-o", out, sources).CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", c.program, err, text)
	}
	return nil
}

func (c contender) command(w workload) []string {
	if c.program != "spring" {
		return []string{c.built, c.mode}
	}
	tuned := c.mode == ""
	argv := []string{
		cmp.Or(os.Getenv("JAVA"), "java"), "-Xmx1g", "-XX:+UseParallelGC", fmt.Sprint("-Dtuned=", tuned),
		"-cp", c.built, "bench.Contender",
	}
	threads := min(w.partitions, w.concurrency)
	if tuned && w.failing == 0 && w.hanging == 0 && w.handler == 0 { // With nothing to wait for, few threads and large polls are faster.
		threads = min(threads, runtime.NumCPU())
		argv = append(argv, "--spring.kafka.consumer.max-poll-records=5000")
	}
	return append(argv, fmt.Sprint("--spring.kafka.listener.concurrency=", threads))
}
