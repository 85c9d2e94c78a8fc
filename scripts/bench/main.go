//go:build linux

// Bench compares reprise with Spring Kafka and with a bare consume loop on real
// Kafka. Contenders take turns, every handler call is audited, and the medians
// are printed as a table. It runs on Linux, and needs a JDK and Maven.
//
//	go run ./scripts/bench
//	go run ./scripts/bench -workloads flaky -contenders reprise,reprise:strict -keys zipf
//	go run ./scripts/bench -wide -cases gzip,hot-key
//	go run ./scripts/bench 2>results.jsonl; go run ./scripts/bench -from results.jsonl -chart medians.svg
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

type options struct {
	brokers, workloads, contenders, cases string
	from, chart                           string
	wide                                  bool
	runs                                  int
	shape
}

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.brokers, "brokers", "", "addresses of a running cluster (default: start one)")
	flag.IntVar(&o.nodes, "nodes", 0, "brokers in the cluster that is started (default 1, or 3 with -latency)")
	flag.DurationVar(&o.latency, "latency", 0, "added to each answer of the cluster that is started, such as 5ms")
	flag.BoolVar(&o.wide, "wide", false, "run reprise and the ceiling on many kinds of input, instead of -workloads and -contenders")
	flag.StringVar(&o.cases, "cases", strings.Join(wideNames(), ","), "which to run with -wide")
	flag.StringVar(&o.chart, "chart", "", "draw the medians into this SVG `file`")
	flag.StringVar(&o.from, "from", "", "run nothing, and report the results in this `file`, a saved standard error")
	flag.StringVar(&o.workloads, "workloads", strings.Join(workloadNames(), ","), "which to run")
	flag.StringVar(&o.contenders, "contenders", "reprise,ceiling,spring", "any of "+strings.Join(contenderNames, ", "))
	flag.IntVar(&o.runs, "runs", 0, "runs of each contender on each workload (default 5, or 1 with -wide)")
	flag.DurationVar(&o.limit, "limit", 0, "when the measured part of a run is cut off (default 20s; for Spring, longer on storm and parked)")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies the number of records; Spring gets fewer on storm, io-4096 and parked")
	flag.IntVar(&o.concurrency, "concurrency", 0, "handler calls at once (default 256, or 4096 on io-4096)")
	flag.IntVar(&o.partitions, "partitions", 6, "of every topic")
	flag.StringVar(&o.keys, "keys", "uniform", "uniform or zipf over 50,000 keys, hot for one key, or none")
	flag.IntVar(&o.valueBytes, "value-bytes", defaultValueBytes, "size of a value; larger values come with fewer records")
	flag.IntVar(&o.headers, "headers", 0, "headers on each record")
	flag.StringVar(&o.codec, "codec", "none", "none, gzip, snappy, lz4 or zstd")
	flag.IntVar(&o.perBatch, "records-per-batch", 0, "most records in a produced batch (default: up to 64 KiB)")
	flag.DurationVar(&o.handlerTime, "handler", -time.Second, "time of each call; if negative, the workload's own")
	flag.BoolVar(&o.cpuBound, "cpu-bound", false, "calls compute for their time, instead of sleeping")
	flag.Float64Var(&o.hanging, "hanging", 0, "percent of records whose first call hangs until -timeout")
	flag.DurationVar(&o.timeout, "timeout", time.Second, "handler timeout, used with -hanging")
	flag.Parse()
	if flag.NArg() > 0 || o.runs < 0 {
		log.Fatal("bench: it takes only flags, and -runs cannot be negative; see -help")
	}
	flag.Visit(func(f *flag.Flag) {
		if o.wide && (f.Name == "workloads" || f.Name == "contenders") || !o.wide && f.Name == "cases" {
			log.Fatal("bench: -cases goes with -wide, and -workloads and -contenders without it")
		}
	})
	results, err := o.results()
	if len(results) > 0 {
		err = errors.Join(err, o.report(newSeries(results)))
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

// results returns those that it has, even with an error.
func (o options) results() ([]result, error) {
	if o.from != "" {
		return readResults(o.from)
	}
	matches, err := o.matches()
	if err != nil {
		return nil, err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r := runner{runs: cmp.Or(o.runs, 5)}
	if o.wide {
		r.runs = cmp.Or(o.runs, 1)
	}
	err = r.play(ctx, matches, o.brokers)
	return r.results, err
}

func (o options) matches() (matches []match, err error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	if o.brokers != "" && o.network != (network{}) {
		return nil, errors.New("-nodes and -latency are for a cluster that the benchmark starts; leave out -brokers")
	}
	names, named := o.workloads, o.standardMatch
	if o.wide {
		names, named = o.cases, newWideMatch
	}
	for name := range strings.SplitSeq(names, ",") {
		m, err := named(name, o.shape)
		if err != nil {
			return nil, err
		}
		matches = append(matches, m)
	}
	return matches, nil
}

func (o options) standardMatch(name string, s shape) (match, error) {
	w, err := newWorkload(name, s)
	if err != nil {
		return match{}, err
	}
	return newMatch(w, strings.Split(o.contenders, ","))
}

// report writes the table and the chart, and returns the failed audits.
func (o options) report(all []series) error {
	errs := []error{writeTable(os.Stdout, columns(o.wide), all)}
	if o.chart != "" {
		errs = append(errs, os.WriteFile(o.chart, chart(all), 0o644))
	}
	for _, s := range all {
		if verdict, faulty := s.verdict(); faulty {
			errs = append(errs, fmt.Errorf("%s failed the audit of %s: %s", s[0].Contender, s[0].Workload, verdict))
		}
	}
	return errors.Join(errs...)
}
