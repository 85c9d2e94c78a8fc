//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-kafka/reprise/scripts/bench/probe"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	warmUpLimit = 2 * time.Minute
	freezeLimit = 35 * time.Second // below the contenders' session timeouts
	settle      = 2 * time.Second
	idleWatch   = 10 * time.Second
)

// result is the outcome of one trial.
type result struct {
	Workload  string  `json:"workload"`
	Contender string  `json:"contender"`
	Finished  bool    `json:"finished"` // else the trial was cut off at -limit, and Rate is the one up to then
	Records   int     `json:"records"`
	Seconds   float64 `json:"seconds"`
	MB        float64 `json:"mb_per_s"` // of values, uncompressed
	Rate      float64 `json:"records_per_s"`
	CPU       float64 `json:"cpu_us_per_record"`
	PeakMiB   float64 `json:"peak_mib"` // includes the log of calls
	IdleCPU   float64 `json:"idle_cpu_percent,omitempty"`
	Start     float64 `json:"start_s"` // from starting the process to its first call, with a record waiting
	Stop      float64 `json:"stop_s"`  // from asking it to stop until it has shut down
	audit
}

// trial is one workload on one contender process, on topics of its own.
type trial struct {
	w       workload
	route   topology.Route
	feed    *feed
	admin   *kadm.Client
	process *process
}

func runTrial(ctx context.Context, on cluster, dir string, w workload, c contender, argv []string) (r result, err error) {
	topic := "bench" + strconv.FormatInt(time.Now().UnixMicro(), 36)
	t := trial{w: w, route: topology.Route{Topic: topic, Group: topic + "-group", Delays: w.delays}}
	if t.feed, err = newFeed(on.direct, topic, w, c.mode == "json"); err != nil {
		return r, err
	}
	defer t.feed.client.Close()
	t.admin = kadm.NewClient(t.feed.client)
	if err := t.createTopics(ctx); err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, t.deleteTopics()) }()

	ctx, kill := context.WithCancel(ctx)
	defer kill()
	callLog := filepath.Join(dir, topic+".calls")
	defer os.Remove(callLog)
	if err := t.feed.send(ctx, 0, 1); err != nil {
		return r, err
	}
	if t.process, err = startProcess(ctx, argv, t.environment(on.forContenders, callLog), filepath.Join(dir, "stderr")); err != nil {
		return r, err
	}
	if err := t.warmUp(ctx); err != nil {
		return r, err
	}
	if r, err = t.measure(ctx); err != nil {
		return r, err
	}
	stopping := time.Now()
	if err := t.process.stop(); err != nil {
		return r, err
	}
	r.Workload, r.Contender, r.Stop = w.name, c.name, t.process.stopped.Sub(stopping).Seconds()
	calls, err := probe.ReadCalls(callLog)
	if len(calls) > 0 {
		r.Start = time.UnixMicro(calls[0].Micros).Sub(t.process.started).Seconds()
	}
	r.audit = newAudit(w, c.mode == "strict", t.feed.keys, t.feed.sent, calls)
	return r, err
}

// environment is documented on probe.Probe.
func (t trial) environment(brokers []string, callLog string) []string {
	var delays []string
	for _, d := range t.w.delays {
		delays = append(delays, strconv.FormatInt(d.Milliseconds(), 10))
	}
	env := []string{
		"RIG_BROKERS=" + strings.Join(brokers, ","),
		"RIG_TOPIC=" + t.route.Topic,
		"RIG_GROUP=" + t.route.Group,
		"RIG_LOG=" + callLog,
		"RIG_DELAYS_MS=" + strings.Join(delays, ","),
		fmt.Sprint("RIG_CONCURRENCY=", t.w.concurrency),
		fmt.Sprint("RIG_HANDLER_US=", t.w.sleep().Microseconds()),
		fmt.Sprint("RIG_RECORDS=", t.w.probeRecords()),
		fmt.Sprint("RIG_CALLS=", t.w.progressAfter(t.w.probeRecords()).calls*11/10+1000), // with room to catch extra calls
	}
	if t.w.cpuBound {
		env = append(env, fmt.Sprint("RIG_SPINS=", t.w.handler.Microseconds()*spinsPerMs()/1000))
	}
	if t.w.hanging > 0 {
		env = append(env, fmt.Sprint("RIG_TIMEOUT_MS=", t.w.timeout.Milliseconds()))
	}
	return env
}

// spinsPerMs is how many rounds of probe.Spin take a millisecond on an idle core.
var spinsPerMs = sync.OnceValue(func() int64 {
	const rounds = 1_000_000
	best := time.Hour
	for range 50 {
		start := time.Now()
		runtime.KeepAlive(probe.Spin(rounds))
		best = min(best, time.Since(start))
	}
	return int64(rounds * time.Millisecond / best)
})

// warmUp sends nothing until the first record has had its call, so that the start has the cores to itself.
func (t trial) warmUp(ctx context.Context) error {
	started, err := t.await(ctx, progress{calls: 1}, warmUpLimit)
	if err != nil {
		return err
	}
	if !started {
		return fmt.Errorf("the contender made no call in %v", warmUpLimit)
	}
	if err := t.feed.send(ctx, 1, t.w.warmUp); err != nil {
		return err
	}
	goal := t.w.progressAfter(t.w.warmUp)
	done, err := t.await(ctx, goal, warmUpLimit)
	if err != nil {
		return err
	}
	if !done {
		return fmt.Errorf("the warm-up made %d of %d calls in %v; lower -scale", t.process.calls.Load(), goal.calls, warmUpLimit)
	}
	return t.process.sleep(settle)
}

func (t trial) measure(ctx context.Context) (r result, err error) {
	goal, before := t.w.progressAfter(t.w.total()), t.process.calls.Load()
	send := func() error { return t.feed.send(ctx, t.w.warmUp, t.w.total()) }
	if t.w.rate == 0 { // The contender wakes to a full backlog, with no producer to share the cores with.
		froze := time.Now()
		if err := t.process.frozen(send); err != nil {
			return r, err
		}
		if took := time.Since(froze); took > freezeLimit {
			return r, fmt.Errorf("writing the backlog took %v, so the contender may have lost its group; lower -scale", took.Round(time.Second))
		}
	}
	start, err := t.process.usage()
	if err == nil && t.w.rate > 0 {
		err = send()
	}
	if err != nil {
		return r, err
	}
	if r.Finished, err = t.await(ctx, goal, cmp.Or(t.w.limit, defaultLimit)); err != nil {
		return r, err
	}
	end, err := t.process.usage()
	if err != nil {
		return r, err
	}
	records := float64(t.w.measured)
	if !r.Finished {
		records *= min(1, float64(t.process.calls.Load()-before)/float64(max(1, goal.calls-before)))
	}
	r.Records, r.Seconds = int(records), end.at.Sub(start.at).Seconds()
	r.Rate = records / r.Seconds
	r.MB = r.Rate * float64(t.w.valueBytes) / 1e6
	r.CPU = float64((end.cpu - start.cpu).Microseconds()) / max(1, records)
	if t.w.parks && r.Finished {
		if r.IdleCPU, end, err = t.watchIdle(); err != nil {
			return r, err
		}
	}
	r.PeakMiB = float64(end.peakBytes) / (1 << 20)
	return r, nil
}

func (t trial) watchIdle() (percent float64, end usage, err error) {
	var marks [2]usage
	for i, wait := range []time.Duration{settle, idleWatch} {
		if err := t.process.sleep(wait); err != nil {
			return 0, end, err
		}
		if marks[i], err = t.process.usage(); err != nil {
			return 0, end, err
		}
	}
	return 100 * float64(marks[1].cpu-marks[0].cpu) / float64(marks[1].at.Sub(marks[0].at)), marks[1], nil
}

// await reports whether the contender reached the goal within the limit.
func (t trial) await(ctx context.Context, goal progress, limit time.Duration) (bool, error) {
	for start := time.Now(); time.Since(start) < limit; {
		if t.process.calls.Load() >= goal.calls && t.deadLetters(ctx) >= goal.dead {
			return true, nil
		}
		if err := t.process.sleep(10 * time.Millisecond); err != nil {
			return false, err
		}
	}
	return false, nil
}

// deadLetters leaves out partitions that do not answer, so the caller asks again.
func (t trial) deadLetters(ctx context.Context) (n int64) {
	ends, _ := t.admin.ListEndOffsets(ctx, t.route.DeadLetter("").Topic)
	ends.Each(func(end kadm.ListedOffset) { n += max(end.Offset, 0) })
	return n
}

func (t trial) createTopics(ctx context.Context) error {
	topics := []string{t.route.Topic, t.route.DeadLetter("").Topic}
	for _, tier := range t.route.Tiers() {
		topics = append(topics, tier.Topic)
	}
	created, err := t.admin.CreateTopics(ctx, int32(t.w.partitions), -1, nil, topics...)
	return errors.Join(err, created.Error())
}

// deleteTopics includes any that the contender added.
func (t trial) deleteTopics() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	all, err := t.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	ours := slices.DeleteFunc(all.Names(), func(topic string) bool { return !strings.HasPrefix(topic, t.route.Topic) })
	_, err = t.admin.DeleteTopics(ctx, ours...)
	return err
}
