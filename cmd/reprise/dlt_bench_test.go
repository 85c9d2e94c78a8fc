//go:build realkafka && linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

// BenchmarkDLT times the built command, start-up included, on a million dead letters in
// 12 partitions (or $DLT_BENCH_RECORDS), each with a 200-byte value and the engine's headers.
//
//	REPRISE_TEST_BROKERS=localhost:9092 go test -tags realkafka -run '^$' -bench DLT -benchtime 1x ./cmd/reprise
func BenchmarkDLT(b *testing.B) {
	if os.Getenv(retrytest.BrokersEnv) == "" {
		b.Fatalf("set %s to a real cluster", retrytest.BrokersEnv)
	}
	records := 1_000_000
	if text := os.Getenv("DLT_BENCH_RECORDS"); text != "" {
		var err error
		if records, err = strconv.Atoi(text); err != nil {
			b.Fatal(err)
		}
	}
	binary := filepath.Join(b.TempDir(), "reprise")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	const partitions = 12
	r := newDLTRoute(b, partitions)
	var letters []kafka.Message
	for i := range records {
		m := r.letter(fmt.Sprint("order-", i), fmt.Sprintf("POST /charges/%d: 504 gateway timeout after %dms", i, i%977))
		m.Partition, m.Value = i%partitions, fmt.Appendf(nil, `{"order":%10d,"half":%d,"note":%162q}`, i, i/partitions%2, "")
		if letters = append(letters, m); len(letters) == 4800 || i == records-1 { // Few at a time: a child's peak memory counts ours.
			r.Produce(r.dlt, letters...)
			letters = letters[:0]
		}
	}

	all := strconv.Itoa(records)
	fmt.Printf("\n%-26s %9s %9s %12s %9s  %s\n", all+" dead letters", "time", "CPU", "records/s", "peak MiB", "goal (and under 200 MiB)")
	for _, step := range []struct{ name, args, want, goal string }{
		{"first page", "list", "gateway timeout", "under 1 s"},
		{"scan by key", "list --key absent -o json", `"scanned": ` + all, "1,000,000/s"},
		{"scan by error", "list --error absent -o json", `"scanned": ` + all, "1,000,000/s"},
		{"summary", "summary", all + " records, 1 cause", ""},
		{"dismiss every other", `dismiss --contains "half":1 --note scattered --yes`, "Dismissed", ""}, // The worst case for marks.
		{"half marked: first page", "list", "gateway timeout", "under 1 s"},
		{"replay", "replay --all --state all --yes", "Replayed " + all, "100,000/s"},
		{"marked: first open page", "list -o json", `"letters": []`, "under 1 s"},
		{"marked: first page of all", "list --state all", "replayed", "under 1 s"},
		{"marked: scan by error", "list --state all --error absent -o json", `"scanned": ` + all, "1,000,000/s"},
		{"marked: replay again", "replay --all --yes", "Nothing to replay", ""},
		{"prune", "prune --yes", "Deleted " + all, ""},
	} {
		cmd := exec.CommandContext(b.Context(), binary, append(strings.Fields("dlt "+step.args), "-c", r.config)...)
		began := time.Now()
		out, err := cmd.CombinedOutput()
		took := time.Since(began)
		if err != nil || !bytes.Contains(out, []byte(step.want)) {
			b.Fatalf("%s: %v; want %q in:\n%s", step.name, err, step.want, out)
		}
		rate := "-"
		if strings.Contains(step.want, all) {
			rate = fmt.Sprintf("%.0f", float64(records)/took.Seconds())
		}
		state := cmd.ProcessState
		fmt.Printf("%-26s %8.2fs %8.2fs %12s %9d  %s\n", step.name, took.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(),
			rate, state.SysUsage().(*syscall.Rusage).Maxrss>>10, step.goal)
	}
	b.ReportMetric(0, "ns/op")
}
