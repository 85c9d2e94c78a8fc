package retry_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestEachFailedAttemptAndDeadLetterHasItsLine(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, soon, 2*soon)
	r.send(msgOn(2, "", "fine"), msgOn(2, "k", "poison"))
	p := r.start(func(_ context.Context, m *retry.Message) error {
		return map[string]error{"poison": errBoom}[string(m.Value)]
	})

	for text, level := range map[string]string{
		"-2@1 failed attempt 1 of 3, next in 50ms":  "warn",
		"-2@1 failed attempt 2 of 3, next in 100ms": "warn",
		"-2@1 moved to " + r.dlt():                  "error",
	} {
		line := p.awaitLog(r.topic + text)
		identical(t, text, []any{line["level"], line["error"], line["group"]}, []any{level, "boom", r.cfg.Route.Group})
	}
	p.stop()
	equal(t, "lines of the failing record", strings.Count(p.logs(), "-2@1"), 3)
	equal(t, "lines of the healthy one", strings.Count(p.logs(), "-2@0"), 0)
}

func TestAStormDoesNotFloodTheLogAndIsCountedInFull(t *testing.T) {
	t.Parallel()
	const n = 10_000
	r := newRig(t, 4)
	r.send(numbered(n, 4)...)
	began := time.Now()
	p := r.startBare(fail)
	p.awaitCount(retry.DeadLettered, n)
	p.stop()

	logs := p.logs()
	atMost(t, "lines", strings.Count(logs, "\n"), 250+int(11*time.Since(began).Seconds()))
	attempts, dead := strings.Count(logs, "failed attempt 1 of 2"), strings.Count(logs, " moved to ")
	for line := range strings.Lines(logs) {
		var omitted struct {
			Attempts int `json:"failed_attempts"`
			Dead     int `json:"dead_letters"`
		}
		must(t, json.Unmarshal([]byte(line), &omitted))
		attempts, dead = attempts+omitted.Attempts, dead+omitted.Dead
	}
	equal(t, "failed attempts, logged or counted", attempts, n)
	equal(t, "dead letters, logged or counted", dead, n)
}

func TestKeysAndValuesStayOutOfLogsAndProblems(t *testing.T) {
	t.Parallel()
	const secret = "4111111111111111"
	r := newRig(t, 1)
	r.createTopic(r.dlt(), 1, "max.message.bytes", "20000")
	for _, value := range []string{`{"kind":1}`, `{"kind":2}`, `{"kind":` + secret + `}`, secret + string(noise(30_000))} {
		r.send(kafka.Message{Key: []byte(secret), Value: []byte(value), Headers: []kafka.Header{{Key: "card", Value: []byte(secret)}}})
	}
	p := r.start(retry.JSON(func(_ context.Context, _ *retry.Message, v struct{ Kind int8 }) error {
		if v.Kind == 1 {
			panic("no such kind")
		}
		return errBoom
	}))

	problem := p.awaitProblem(retry.ProblemForward)
	p.awaitEvents(retry.DeadLettered, 3)
	contains(t, string(header(r.Await(r.dlt(), 3)[0], errorHeader)), secret) // the decoder's words reach the operator there
	r.configure(r.dlt(), "max.message.bytes", "100000")
	p.awaitHealth()
	p.stop()
	equal(t, "the secret is told", strings.Contains(p.logs()+problem.String(), secret), false)
}
