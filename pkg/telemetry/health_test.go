package telemetry

import (
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestOnlyWhatARestartMendsAsksForOne(t *testing.T) {
	t.Parallel()
	now := time.Now()
	with := func(flow retry.Flow, kind retry.ProblemKind, age time.Duration) retry.Stats {
		return retry.Stats{Ready: true, Flow: flow, Problems: []retry.Problem{{Kind: kind, Since: now.Add(-age)}}}
	}
	for name, c := range map[string]struct {
		stats       retry.Stats
		live, ready bool
	}{
		"starting":                         {retry.Stats{Flow: retry.Flowing}, true, false},
		"healthy":                          {retry.Stats{Ready: true, Flow: retry.Flowing}, true, true},
		"paused":                           {retry.Stats{Ready: true, Flow: retry.Paused}, true, true},
		"the dependency is down":           {with(retry.Holding, retry.ProblemDependency, time.Hour), true, true},
		"Kafka is down":                    {with(retry.Flowing, retry.ProblemGroup, time.Hour), true, false},
		"a record cannot be stored":        {with(retry.Flowing, retry.ProblemForward, time.Hour), true, false},
		"the dead-letter handler fails":    {with(retry.Flowing, retry.ProblemDeadLetter, time.Hour), true, false},
		"a call has just got stuck":        {with(retry.Flowing, retry.ProblemHandler, time.Minute), true, false},
		"a call stays stuck":               {with(retry.Flowing, retry.ProblemHandler, time.Hour), false, false},
		"a call is stuck during an outage": {with(retry.Holding, retry.ProblemHandler, time.Hour), true, false},
	} {
		if h := judge([]retry.Stats{c.stats}, now); h.Live != c.live || h.Ready != c.ready {
			t.Errorf("%s: live %t and ready %t, want %t and %t", name, h.Live, h.Ready, c.live, c.ready)
		}
	}
}
