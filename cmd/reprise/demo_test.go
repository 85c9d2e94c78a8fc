package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestTheCommandsThatTheDemoSuggestsWork(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithTimeout(t.Context(), 2*time.Minute)
	defer interrupt()
	out, stdout := io.Pipe()
	cmd := demoCommand()
	cmd.SetArgs([]string{"--keep"})
	cmd.SetOut(stdout)
	go func() { stdout.CloseWithError(cmd.ExecuteContext(ctx)) }()
	var all, answers strings.Builder
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		all.WriteString(lines.Text() + "\n")
		if args, ok := strings.CutPrefix(lines.Text(), "  reprise "); ok {
			r := reprise(t, strings.Fields(args)...)
			r.expect(t, 0)
			answers.WriteString(r.stdout)
		}
		if url, ok := strings.CutPrefix(lines.Text(), "The console is at "); ok {
			fetch(t, url, "").expect(t, http.StatusOK, "Dead letters")
		}
		if args, ok := strings.CutPrefix(lines.Text(), "  reprise dlt list "); ok {
			reprise(t, strings.Fields("dlt replay --all --yes "+args)...).expect(t, 0, "Replayed")
		}
		if strings.Contains(lines.Text(), "1002 was replayed, and succeeded") {
			interrupt()
		}
	}
	if err := lines.Err(); err != nil || !strings.Contains(all.String(), "The broker is up at 127.0.0.1:") || !strings.Contains(all.String(), "was replayed") {
		t.Fatalf("error %v after:\n%s", err, &all)
	}
	if !strings.Contains(answers.String(), "#1002") {
		t.Errorf("the poison order is not among the dead letters:\n%s", &answers)
	}
}
