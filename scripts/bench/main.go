//go:build linux

// Bench compares reprise with Spring Kafka and with a bare consume loop on real
// Kafka. Contenders take turns, every handler call is audited, and the medians
// are printed as a table. It runs on Linux, and needs a JDK and Maven.
//
//	go run ./scripts/bench
//	go run ./scripts/bench -workloads flaky -contenders reprise,reprise:strict -keys zipf
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/reprise-kafka/reprise/scripts/bench/probe"
	"github.com/reprise-kafka/reprise/scripts/internal/repo"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

type options struct {
	brokers, workloads, contenders string
	nodes, runs                    int
	shape
}

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.brokers, "brokers", "", "addresses of a running cluster (default: start one)")
	flag.IntVar(&o.nodes, "nodes", 1, "brokers in the cluster that is started")
	flag.StringVar(&o.workloads, "workloads", "healthy,flaky,storm,io,steady,parked", "which to run")
	flag.StringVar(&o.contenders, "contenders", "reprise,ceiling,spring", "any of "+strings.Join(contenderNames, ", "))
	flag.IntVar(&o.runs, "runs", 5, "runs of each contender on each workload")
	flag.DurationVar(&o.limit, "limit", 20*time.Second, "when the measured part of a run is cut off")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies the number of records")
	flag.IntVar(&o.concurrency, "concurrency", 256, "handler calls at once")
	flag.IntVar(&o.partitions, "partitions", 6, "of every topic")
	flag.StringVar(&o.keys, "keys", "uniform", "uniform or zipf over 50,000 keys, hot for one key, or none")
	flag.IntVar(&o.valueBytes, "value-bytes", defaultValueBytes, "size of a value; larger values come with fewer records")
	flag.IntVar(&o.headers, "headers", 0, "headers on each record")
	flag.StringVar(&o.codec, "codec", "none", "none, gzip, snappy, lz4 or zstd")
	flag.IntVar(&o.perBatch, "records-per-batch", 0, "most records in a produced batch (default: up to 64 KiB)")
	flag.DurationVar(&o.handlerTime, "handler", -time.Second, "time of each call; if negative, the workload's own")
	cpuBound := flag.Bool("cpu-bound", false, "calls compute for their time, instead of sleeping")
	flag.Float64Var(&o.hanging, "hanging", 0, "percent of records whose first call hangs until -timeout")
	flag.DurationVar(&o.timeout, "timeout", time.Second, "handler timeout, used with -hanging")
	flag.Parse()
	if flag.NArg() > 0 || o.runs < 1 {
		log.Fatal("bench: it takes only flags, and -runs of at least 1; see -help")
	}
	if *cpuBound {
		o.spinsPerMs = calibrate()
	}
	if err := run(o); err != nil {
		log.Fatal("bench: ", err)
	}
}

// calibrate finds how many rounds of probe.Spin take a millisecond on an idle core.
func calibrate() int {
	const rounds = 1_000_000
	best := time.Hour
	for range 50 {
		start := time.Now()
		runtime.KeepAlive(probe.Spin(rounds))
		best = min(best, time.Since(start))
	}
	return int(rounds * time.Millisecond / best)
}

func run(o options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "reprise-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	workloads, contenders, err := o.prepare(ctx, dir)
	if err != nil {
		return err
	}
	brokers := strings.Split(o.brokers, ",")
	if o.brokers == "" {
		cluster, startErr := localkafka.Start(ctx, localkafka.Options{Brokers: o.nodes, Heap: "1g", Fast: true})
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, cluster.Close()) }()
		brokers = cluster.Brokers
		log.Print("warming up the broker with one uncounted run")
		if _, err := runTrial(ctx, brokers, dir, workloads[0], contenders[0]); err != nil {
			return err
		}
	}

	var all []series
	for _, w := range workloads {
		some, err := alternate(ctx, brokers, dir, w, contenders, o.runs)
		if err != nil {
			return errors.Join(err, writeTable(os.Stdout, all))
		}
		all = append(all, some...)
	}
	for _, s := range all {
		if verdict, faulty := s.verdict(); faulty {
			err = errors.Join(err, fmt.Errorf("%s failed the audit of %s: %s", s[0].Contender, s[0].Workload, verdict))
		}
	}
	return errors.Join(writeTable(os.Stdout, all), err)
}

// prepare checks the options, and builds the contenders into dir.
func (o options) prepare(ctx context.Context, dir string) (workloads []workload, contenders []contender, err error) {
	errs := []error{o.validate()}
	for name := range strings.SplitSeq(o.workloads, ",") {
		w, err := newWorkload(name, o.shape)
		workloads, errs = append(workloads, w), append(errs, err)
		if w.parks && strings.Contains(o.contenders, "strict") {
			errs = append(errs, errors.New("strict order would hold the records of parked for an hour; leave one of them out"))
		}
	}
	for name := range strings.SplitSeq(o.contenders, ",") {
		c, err := newContender(name)
		contenders, errs = append(contenders, c), append(errs, err)
	}
	root, err := repo.Root(ctx)
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, nil, err
	}
	for i := range contenders {
		if err := contenders[i].build(ctx, root, dir); err != nil {
			return nil, nil, err
		}
	}
	return workloads, contenders, nil
}

// alternate lets the contenders take turns, so that a drift of the machine touches
// all alike. Each run goes to standard error as a line of JSON.
func alternate(ctx context.Context, brokers []string, dir string, w workload, contenders []contender, runs int) ([]series, error) {
	all := make([]series, len(contenders))
	for range runs {
		for i, c := range contenders {
			r, err := runTrial(ctx, brokers, dir, w, c)
			if err != nil {
				return nil, fmt.Errorf("%s on %s: %w", c.name, w.name, err)
			}
			if err := json.NewEncoder(os.Stderr).Encode(r); err != nil {
				return nil, err
			}
			all[i] = append(all[i], r)
		}
	}
	return all, nil
}
