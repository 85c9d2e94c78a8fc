//go:build unix

package examples_test

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestEachWayToDeploy(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "./oneprocess", "./split", "./reader").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	const good, flaky = `charged "A-3" on attempt 1`, `charged "A-1" on attempt 2`
	type process struct{ args, prints []string }
	for program, processes := range map[string][]process{
		"oneprocess": {{prints: []string{flaky, good}}},
		"reader":     {{prints: []string{flaky, good}}},
		"split": { // One after the other: a retry waits for its process.
			{args: []string{"-stages", "main"}, prints: []string{good}},
			{args: []string{"-stages", "retries"}, prints: []string{flaky}},
		},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			b := retrytest.NewBroker(t)
			topic := b.Topic("order-placed", 1)
			b.Produce(topic,
				kafka.Message{Key: []byte("k"), Value: []byte(`{"id": "A-1", "card": "flaky"}`)},
				kafka.Message{Key: []byte("k"), Value: []byte(`not JSON`)},
				kafka.Message{Key: []byte("k"), Value: []byte(`{"id": "A-3", "card": "good"}`)},
			)
			flags := []string{"-brokers", strings.Join(b.Cluster().Brokers, ","), "-topic", topic, "-group", b.Unique("billing")}
			for _, p := range processes {
				if got := printed(t, len(p.prints), filepath.Join(bin, program), slices.Concat(flags, p.args)); !slices.Equal(got, p.prints) {
					t.Errorf("%v printed %q, want %q", p.args, got, p.prints)
				}
			}
			if dead := b.Await(topic+".DLT", 1); len(dead) != 1 || string(dead[0].Value) != "not JSON" {
				t.Errorf("dead letters: %v", dead)
			}
		})
	}
}

// printed interrupts a program after n lines, expects a clean exit, and returns all its lines, sorted.
func printed(t *testing.T, n int, program string, args []string) (lines []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &log
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for scanner := bufio.NewScanner(out); scanner.Scan(); {
		if lines = append(lines, scanner.Text()); len(lines) == n {
			if err := cmd.Process.Signal(os.Interrupt); err != nil {
				t.Error(err)
			}
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v after printing %q\n%s", err, lines, &log)
	}
	slices.Sort(lines)
	return lines
}
