// Command reprise runs non-blocking Kafka retries as a service, and operates the topics behind them.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// exitCode is the error of a verb that has said all there is to say and only sets the exit status.
type exitCode int //nolint:errname // It reads as what it does: return exitCode(2).

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(append([]string{}, args...)) // Cobra reads os.Args in place of nil.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	fmt.Fprintln(stderr, "reprise:", printableLines(strings.TrimSpace(err.Error())))
	return 1
}
