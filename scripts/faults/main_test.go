package main

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	becomeWorker()
	os.Exit(m.Run())
}

func runMode(t *testing.T, name string) {
	t.Helper()
	m, err := modeOf(name, 0)
	if err != nil {
		t.Fatal(err)
	}
	run := &trial{mode: m, seed: 1, dir: t.TempDir(), out: t.Output()}
	if err := run.run(t.Context()); err != nil {
		t.Error(err)
		for _, p := range run.workers {
			stderr, _ := os.ReadFile(p.Files + "stderr") // the error says if it never started
			t.Logf("worker %d: %s", p.Worker, stderr)
		}
	}
}

func TestEveryPlantedBugIsCaught(t *testing.T) {
	t.Parallel()
	runMode(t, "planted")
}
