package envelope

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// null stands for a null value in the lists that headers takes.
const null = "<null>"

// headers builds headers from alternating keys and values.
func headers(pairs ...string) (h batch.Headers) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] == null {
			h.Add(pairs[i], nil)
		} else {
			h.AddString(pairs[i], pairs[i+1])
		}
	}
	return h
}

func show(all iter.Seq2[[]byte, []byte]) string {
	var s strings.Builder
	for key, value := range all {
		fmt.Fprintf(&s, "%s=%q null=%t\n", key, value, value == nil)
	}
	return s.String()
}

func wantHeaders(t *testing.T, got iter.Seq2[[]byte, []byte], pairs ...string) {
	t.Helper()
	if got, want := show(got), show(headers(pairs...).All()); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestID(t *testing.T) {
	t.Parallel()
	for origin, want := range map[Origin]string{
		{Topic: "order-placed", Partition: 2, Offset: 17, Time: 1700000000000}: "order-placed-2@17-1700000000000",
		{Topic: "t", Time: -1}: "t-0@0--1",
		{}:                     "",
	} {
		if got := origin.ID(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
