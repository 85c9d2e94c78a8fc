package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

// fetch gets a page of a console. The result's code is the HTTP status.
func fetch(t *testing.T, url, password string) result {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.SetBasicAuth("ana", password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return result{code: response.StatusCode, stdout: string(body)}
}

// startConsole serves a route's console until the test ends, and returns its address.
func startConsole(t *testing.T, stdout io.Writer, flags ...string) string {
	t.Helper()
	broker := retrytest.NewBroker(t)
	config := writeConfig(t, fmt.Sprintf("brokers: %q\nroutes: [{topic: %s, group: billing}]", strings.Join(broker.Cluster().Brokers, ","), broker.Topic("orders", 1)))
	ctx, interrupt := context.WithCancel(t.Context())
	log, stderr := io.Pipe()
	code := make(chan int, 1)
	go func() {
		defer stderr.Close()
		code <- execute(ctx, append([]string{"console", "-c", config, "--listen", "127.0.0.1:0"}, flags...), nil, stdout, stderr)
	}()
	t.Cleanup(func() {
		if interrupt(); <-code != 0 {
			t.Error("the console did not exit with status 0")
		}
	})
	line, _ := bufio.NewReader(log).ReadString('\n')
	log.Close()
	url := regexp.MustCompile(`http://[\d.:]+`).FindString(line)
	if url == "" {
		t.Fatal(line)
	}
	return url
}

func TestConsoleIsReadOnlyByDefaultAndServesGauges(t *testing.T) {
	t.Parallel()
	url := startConsole(t, io.Discard)
	fetch(t, url, "").expect(t, http.StatusOK, "Read-only", "billing")
	fetch(t, url+"/metrics", "").expect(t, http.StatusOK, `reprise_status_up{group="billing"`)
}

func TestConsolePasswordGuardsAllButHealth(t *testing.T) {
	t.Parallel()
	url := startConsole(t, io.Discard, "--prefix", "/ops", "--password-file", writeConfig(t, "\ufeffs3cret\r\n"))
	for _, path := range []string{"/ops/", "/metrics"} {
		fetch(t, url+path, "wrong").expect(t, http.StatusUnauthorized)
		fetch(t, url+path, "s3cret").expect(t, http.StatusOK, "billing")
	}
	fetch(t, url+"/healthz", "").expect(t, http.StatusOK, "ok")
}

func TestConsolePasswordFromTheVariable(t *testing.T) {
	t.Setenv(passwordVariable, "s3cret")
	url := startConsole(t, io.Discard, "--random-password")
	fetch(t, url, "").expect(t, http.StatusUnauthorized)
	fetch(t, url, "s3cret").expect(t, http.StatusOK)

	t.Setenv(passwordVariable, "")
	reprise(t, "console", "-c", writeConfig(t, smallestConfig)).expect(t, 1, "must hold the console's password")
}

func TestConsoleMakesUpAPassword(t *testing.T) {
	t.Parallel()
	var first, second strings.Builder
	url, _ := startConsole(t, &first, "--random-password"), startConsole(t, &second, "--random-password")
	lastWord := regexp.MustCompile(`\w{20,}`)
	fetch(t, url, lastWord.FindString(first.String())).expect(t, http.StatusOK)
	fetch(t, url, lastWord.FindString(second.String())).expect(t, http.StatusUnauthorized)
}

func TestConsoleRefusesToStartUnsafely(t *testing.T) {
	t.Parallel()
	config := writeConfig(t, smallestConfig)
	for want, flags := range map[string][]string{
		"--listen :0 lets other machines":  {"--listen", ":0"},
		"--listen 0.0.0.0:0 lets other":    {"--listen", "0.0.0.0:0"},
		"--allow-host lets other machines": {"--allow-host", "ops.test"},
		"--listen takes host:port":         {"--listen", "9465"},
		"must hold the console's password": {"--password-file", writeConfig(t, "\n")},
		"--password-file: open":            {"--password-file", config + ".missing"},
	} {
		reprise(t, append([]string{"console", "-c", config}, flags...)...).expect(t, 1, want)
	}
}
