//go:build realkafka

package spring

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/scripts/internal/springapp"
)

// jvm runs the Spring instances of every test.
var jvm host

func TestMain(m *testing.M) {
	if err := runBesideSpring(m); err != nil {
		log.Fatal(err)
	}
}

func runBesideSpring(m *testing.M) error {
	if os.Getenv(retrytest.BrokersEnv) == "" {
		return errors.New("these tests need real Kafka: go run ./scripts/realkafka ./scripts/spring")
	}
	if err := flag.Set("test.parallel", "8"); err != nil { // they mostly wait for rebalances
		return err
	}
	classes, err := os.MkdirTemp("", "reprise-spring")
	if err != nil {
		return err
	}
	defer os.RemoveAll(classes)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	classPath, err := springapp.Build(ctx, ".", classes)
	if err != nil {
		return err
	}
	if err := jvm.start(ctx, classPath); err != nil {
		return err
	}
	m.Run()
	return nil
}

// host is the Go end of Host.java.
type host struct {
	commands io.Writer

	mu      sync.Mutex
	reports map[string][]url.Values // by instance
}

func (h *host) start(ctx context.Context, classPath string) (err error) {
	java := exec.CommandContext(ctx, "java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classPath, "live.Host")
	java.Stderr = os.Stderr
	if h.commands, err = java.StdinPipe(); err != nil {
		return err
	}
	output, err := java.StdoutPipe()
	if err != nil {
		return err
	}
	if err := java.Start(); err != nil {
		return err
	}
	h.reports = map[string][]url.Values{}
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			h.hear(lines.Text())
		}
	}()
	return nil
}

func (h *host) hear(line string) {
	report, err := url.ParseQuery(line)
	if err != nil || !report.Has("event") {
		log.Print("java: ", line)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.reports[report.Get("instance")] = append(h.reports[report.Get("instance")], report)
}

// command returns once the instance has obeyed.
func (h *host) command(t *testing.T, verb, instance, settings string) {
	t.Helper()
	_, err := fmt.Fprintln(h.commands, verb, instance, settings)
	must(t, err)
	eventually(t, "Spring to "+verb, func() bool { return len(h.heard(instance, verb)) > 0 })
	if answer := h.heard(instance, verb)[0]; answer.Has("error") {
		t.Fatalf("Spring could not %s: %s", verb, answer.Get("error"))
	}
}

// heard returns an instance's reports of one event so far.
func (h *host) heard(instance, event string) []url.Values {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.reports[instance]), func(r url.Values) bool { return r.Get("event") != event })
}
