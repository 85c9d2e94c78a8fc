//go:build realkafka && linux

package retry_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
	"github.com/reprise-kafka/reprise/topology"
)

// BenchmarkScale measures a process that has nothing to do, on a broker of its own.
//
//	go test -tags realkafka -run '^$' -bench Scale -benchtime 1x ./pkg/retry
func BenchmarkScale(b *testing.B) {
	const settle, idle = 10 * time.Second, 20 * time.Second
	for _, c := range []struct{ routes, partitions int }{{1, 10}, {1, 1000}, {50, 10}} {
		name := fmt.Sprintf("%dx%d", c.routes, c.partitions)
		b.Run(name, func(b *testing.B) {
			broker := localkafka.New(b, localkafka.Options{Heap: "1g"})
			cfg := retry.Config{
				Cluster: topology.Cluster{Brokers: broker.Brokers},
				Route:   topology.Route{Delays: topology.Fixed(never, 3), Partitions: c.partitions},
			}
			metrics := map[string]float64{}
			timed := func(unit string, do func()) {
				began := time.Now()
				do()
				metrics[unit] += float64(time.Since(began).Milliseconds())
			}
			began := time.Now()
			startFleet(b, name, c.routes, cfg, fail).stop()
			firstRun := time.Since(began) // it creates the topics

			for b.Loop() {
				var f *fleet
				sendToEveryPartition(b, cfg.Cluster, name, c.routes, c.partitions)
				timed("start-ms", func() { f = startFleet(b, name, c.routes, cfg, fail) })
				f.awaitOutcomes(retry.Retried, c.routes*c.partitions) // the first tier waits, and the other stages are empty
				time.Sleep(settle)
				used := cpuTime(b)
				time.Sleep(idle)
				metrics["idle-%core"] += 100 * (cpuTime(b) - used).Seconds() / idle.Seconds()
				metrics["connections"] += float64(openSockets())
				metrics["goroutines"] += float64(f.goroutines())
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				metrics["live-MiB"] += float64(memory.HeapAlloc+memory.StackInuse) / (1 << 20)
				timed("stop-ms", f.stop)
			}
			for unit, total := range metrics {
				b.ReportMetric(total/float64(b.N), unit)
			}
			b.ReportMetric(firstRun.Seconds(), "first-run-s")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func sendToEveryPartition(b *testing.B, cluster topology.Cluster, name string, routes, partitions int) {
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		b.Fatal(err)
	}
	defer client.Close()
	var records []*kgo.Record
	for i := range routes * partitions {
		records = append(records, &kgo.Record{Topic: fmt.Sprint(name, "-", i/partitions), Partition: int32(i % partitions)})
	}
	if err := client.ProduceSync(b.Context(), records...).FirstErr(); err != nil {
		b.Fatal(err)
	}
}

// cpuTime is what this process has used, in user and kernel mode.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func openSockets() (n int) {
	files, _ := filepath.Glob("/proc/self/fd/*") // the pattern is valid
	for _, file := range files {
		if target, err := os.Readlink(file); err == nil && strings.HasPrefix(target, "socket:") {
			n++
		}
	}
	return n
}
