package main

import (
	"io"
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestApplyChangesNothingUntilItIsConfirmed(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	path := routesConfig(t, broker, "topic: "+broker.Unique("orders")+", group: g, partitions: 2, delays: [1s]")
	answer := func(text string) int {
		return execute(t.Context(), []string{"apply", "-c", path}, strings.NewReader(text), io.Discard, io.Discard)
	}

	reprise(t, "apply", "-c", path).expect(t, 1, "+ create", "pass --yes")
	for _, no := range []string{"n\n", "\n", ""} {
		if code := answer(no); code != 1 {
			t.Errorf("answering %q exits %d", no, code)
		}
	}
	reprise(t, "plan", "-c", path).expect(t, 2, "3 changes to apply")

	if code := answer("Y\r\n"); code != 0 {
		t.Errorf("answering yes exits %d", code)
	}
	reprise(t, "plan", "-c", path).expect(t, 0, "up to date")
	reprise(t, "apply", "-c", path).expect(t, 0, "up to date")
}

func TestOneApplySatisfiesGroupsThatShareATier(t *testing.T) {
	t.Parallel()
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("orders", 1)
	path := routesConfig(t, broker, "topic: "+topic+", group: quick, delays: [1s]", "topic: "+topic+", group: slow, delays: [20d]")

	reprise(t, "apply", "-c", path, "--yes").expect(t, 0, "Applied")
	reprise(t, "plan", "-c", path).expect(t, 0)
}
