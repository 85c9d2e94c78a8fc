package main

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func longFaults(t *testing.T, seed uint64) (names []string) {
	t.Helper()
	m, err := modeOf("long", longRun)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range m.storms(rand.New(rand.NewPCG(seed, 0))) {
		for _, l := range s.lanes {
			for _, f := range l.faults {
				names = append(names, f.name)
			}
		}
	}
	return names
}

func TestLongRunHasEveryFault(t *testing.T) {
	names := longFaults(t, 1)
	if len(names) < 200 {
		t.Errorf("it has only %d faults", len(names))
	}
	for _, f := range slices.Concat(workerFaults, networkFaults, topicFaults, brokerFaults) {
		if !slices.Contains(names, f.name) {
			t.Errorf("it lacks %q", f.name)
		}
	}
}

func TestSeedDecidesTheFaults(t *testing.T) {
	if !slices.Equal(longFaults(t, 1), longFaults(t, 1)) || slices.Equal(longFaults(t, 1), longFaults(t, 2)) {
		t.Error("the faults must be the same for one seed, and differ between two")
	}
}
