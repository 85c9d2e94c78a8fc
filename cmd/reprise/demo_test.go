package main

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
)

func TestTheCommandsThatTheDemoSuggestsWork(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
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
		if strings.HasPrefix(lines.Text(), "Ctrl-C") {
			interrupt()
		}
	}
	if err := lines.Err(); err != nil || !strings.Contains(all.String(), "The broker is up at 127.0.0.1:") {
		t.Fatalf("error %v after:\n%s", err, &all)
	}
	if !strings.Contains(answers.String(), "#1002") {
		t.Errorf("the poison order is not among the dead letters:\n%s", &answers)
	}
}
