//go:build realkafka

package spring

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// The member that has been in a group longest leads it, so the side that starts first leads while the two are mixed.
func TestARollingMoveLosesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		listener, assignors string
		springLeads         bool
	}{
		"Spring leads with its defaults":        {defaultNames, "Range,Cooperative", true},
		"Spring leads with cooperative-sticky":  {indexNames, "Cooperative", true},
		"Spring leads with blocking retries":    {blocking, "Range", true},
		"reprise leads Spring's defaults":       {defaultNames, "Range,Cooperative", false},
		"reprise leads with cooperative-sticky": {indexNames, "Cooperative", false},
		"reprise leads with range":              {indexNames, "Range", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.listener)
			r.assignors = c.assignors
			stopLoad := r.load()
			var spring, reprise *instance
			if c.springLeads {
				spring = r.startSpring(r.stages()...)
				r.awaitWork(spring)
				reprise = r.startReprise(retry.AllStages)
			} else {
				reprise = r.startReprise(retry.AllStages)
				r.awaitWork(reprise)
				spring = r.startSpring(r.stages()...)
			}
			r.awaitWork(spring, reprise)
			second := r.startReprise(retry.AllStages)
			r.awaitWork(spring, reprise, second)
			spring.stop()
			r.awaitWork(reprise, second)
			equal(t, "assignor after the move", r.awaitShare(r.main(), reprise, second), "cooperative-sticky")

			r.checkOutcomes(stopLoad())
			for _, s := range r.stages() {
				equal(t, "Spring led reprise in "+s.Group, led(spring, reprise, s.Group), c.springLeads)
			}
		})
	}
}

// Here Spring's commits on the retry topics are in the main group, where reprise finds them once Spring has stopped.
func TestAMoveFromOneGroupResumesItsRetries(t *testing.T) {
	t.Parallel()
	r := newRig(t, oneGroup)
	stopLoad := r.load()
	spring := r.startSpring(r.stages()...)
	r.awaitCall(spring, r.tier(1).Topic)
	mainOnly := r.startReprise(retry.MainOnly)
	r.awaitCall(mainOnly, r.main().Topic)
	spring.stop()
	r.startReprise(retry.AllStages)
	mainOnly.stop()

	r.checkOutcomes(stopLoad())
	retries := slices.DeleteFunc(r.calls(), func(c call) bool { return c.attempt != 2 })
	if slices.ContainsFunc(retries[1:], func(c call) bool { return c.key == retries[0].key }) {
		t.Error("Spring's first retry was repeated")
	}
}

// led reports whether the Spring instance has assigned a group's partitions with the other instance among its members.
func led(spring, other *instance, group string) bool {
	for _, report := range jvm.heard(spring.name, "led") {
		if report.Get("group") == group && strings.Contains(report.Get("members"), other.name) {
			return true
		}
	}
	return false
}

// failuresOf gives the load its mix, on every partition: healthy, saved by either retry, and doomed.
func failuresOf(key int) int { return [...]int{0, 1, always, 0, 2}[key%5] }

// load produces records with the keys 0, 1, ... until stop, which returns their number.
func (r *rig) load() (stop func() int) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	sent := 0
	running.Go(func() {
		for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-ticks {
			m := order(strconv.Itoa(sent), failuresOf(sent))
			record := &kgo.Record{Topic: r.main().Topic, Partition: int32(sent % partitions), Key: m.Key, Value: m.Value}
			if err := r.client.ProduceSync(context.WithoutCancel(ctx), record).FirstErr(); err != nil {
				r.t.Error(err)
				return
			}
			sent++
		}
	})
	r.t.Cleanup(running.Wait)
	return func() int {
		cancel()
		running.Wait()
		return sent
	}
}

// awaitWork waits until the instances share every stage, and each has handled a record of each.
func (r *rig) awaitWork(instances ...*instance) {
	r.t.Helper()
	for _, s := range r.stages() {
		r.awaitShare(s, instances...)
		for _, i := range instances {
			r.awaitCall(i, s.Topic)
		}
	}
}

func (r *rig) awaitCall(i *instance, topic string) {
	r.t.Helper()
	eventually(r.t, i.name+" to handle a record of "+topic, func() bool {
		return slices.ContainsFunc(i.calls(), func(c call) bool { return c.topic == topic })
	})
}

// checkOutcomes waits for the load to end. Every record must have had each attempt that it needs, none early and none
// beyond, and be on the dead-letter topic exactly if they all failed.
func (r *rig) checkOutcomes(sent int) {
	r.t.Helper()
	r.awaitCommits(r.stages()...)
	dead := map[string]bool{}
	for _, letter := range r.Await(r.dlt().Topic, 0) {
		dead[string(letter.Key)] = true
	}
	type delivery struct {
		key     string
		attempt int
	}
	calls, first := r.calls(), map[delivery]time.Time{}
	for _, c := range slices.Backward(calls) {
		first[delivery{c.key, c.attempt}] = c.at.Truncate(time.Millisecond)
	}
	limit, needed := r.cfg.Route.MaxAttempts(), 0
	for n := range sent {
		key := strconv.Itoa(n)
		equal(r.t, "record "+key+" is dead-lettered", dead[key], failuresOf(n) >= limit)
		for attempt := 1; attempt <= min(failuresOf(n)+1, limit); attempt++ {
			needed++
			at, called := first[delivery{key, attempt}]
			if !called {
				r.t.Errorf("record %s never had attempt %d", key, attempt)
			} else if wait := at.Sub(first[delivery{key, attempt - 1}]); attempt > 1 && wait < r.tier(attempt-2).Delay {
				r.t.Errorf("record %s had attempt %d after only %v", key, attempt, wait)
			}
		}
	}
	equal(r.t, "distinct deliveries", len(first), needed)
	r.t.Logf("%d records, %d deliveries, %d calls", sent, needed, len(calls))
}
