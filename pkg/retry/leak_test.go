package retry_test

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// isProduct reports whether the text names a function of reprise or kafka-go.
func isProduct(text string) bool {
	return slices.ContainsFunc([]string{"reprise/pkg/retry.", "reprise/pkg/internal/", "reprise/topology.", "segmentio/kafka-go"},
		func(ours string) bool { return strings.Contains(text, ours) })
}

// productGoroutines returns the stacks of the goroutines that reprise or kafka-go has started, by their headings.
func productGoroutines() map[string]string {
	dump := make([]byte, 16<<20)
	stacks := map[string]string{}
	for stack := range strings.SplitSeq(string(dump[:runtime.Stack(dump, true)]), "\n\n") {
		if isProduct(stack) {
			heading, _, _ := strings.Cut(stack, " [")
			stacks[heading] = stack
		}
	}
	return stacks
}

// It is not parallel, since it looks at the whole process.
func TestRunLeavesNoGoroutine(t *testing.T) {
	for name, run := range map[string]func(*testing.T, *rig){
		"with calls, forwards and waiting records": func(_ *testing.T, r *rig) {
			r.cfg.Drain, r.cfg.DeadLetterHandler = soon, succeed
			r.send(numbered(200, 2)...)
			p := r.start(func(ctx context.Context, m *retry.Message) error {
				if m.Position().Offset == 99 {
					<-ctx.Done()
				}
				return errBoom
			})
			p.ready().awaitEvents(retry.Retried, 198)
			p.stop()
		},
		"stopped at once": func(_ *testing.T, r *rig) { r.start(succeed).stop() },
		"refused": func(t *testing.T, r *rig) {
			r.createTopic(r.dlt(), 2, "cleanup.policy", "compact")
			startupError(t, r.cfg)
		},
	} {
		t.Run(name, func(t *testing.T) {
			before := productGoroutines()
			run(t, newRig(t, 2, never))

			// One that has done its last work may still be returning. This is shorter than any idle timeout.
			for limit := time.Now().Add(2 * time.Second); ; time.Sleep(5 * time.Millisecond) {
				var left []string
				for heading, stack := range productGoroutines() {
					if before[heading] == "" {
						left = append(left, stack)
					}
				}
				if len(left) == 0 {
					return
				}
				if time.Now().After(limit) {
					t.Fatalf("left running:\n%s", strings.Join(left, "\n\n"))
				}
			}
		})
	}
}
