//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestTenfoldCasesHaveTheSameProbe(t *testing.T) {
	for _, base := range []string{"flaky", "parked"} {
		s := shape{scale: 1, valueBytes: defaultValueBytes, handlerTime: -1}
		small, _ := newWideMatch(base+"-1x", s)
		large, _ := newWideMatch(base+"-10x", s)
		if small.measured == 0 || large.measured != 10*small.measured || small.probeRecords()/1000 != large.probeRecords()/1000 {
			t.Errorf("%s: %d and %d records, in probes for %d and %d", base, small.measured, large.measured, small.probeRecords(), large.probeRecords())
		}
	}
	if _, err := newWideMatch("nonsense", shape{}); err == nil || !strings.Contains(err.Error(), "flaky-10x") {
		t.Errorf("got %v, want an error that lists the cases", err)
	}
}
