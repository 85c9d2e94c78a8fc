package topology_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

// fixture is a route whose main topic does not exist yet, with an independent client to look at the cluster.
type fixture struct {
	t       *testing.T
	cluster topology.Cluster
	route   route
	admin   *kadm.Client
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	broker := retrytest.NewBroker(t)
	return fixtureOn(t, broker.Cluster(), broker.Unique("orders"))
}

func fixtureOn(t *testing.T, c topology.Cluster, topic string) *fixture {
	t.Helper()
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(c.Brokers...), kgo.MetadataMinAge(10*time.Millisecond))
	must(t, err)
	t.Cleanup(admin.Close)
	return &fixture{t, c, route{Topic: topic, Group: "billing", Delays: seconds(60)}, admin}
}

// eventually polls, since a real broker shows a change a moment after it has answered.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			t.Fatalf("timed out waiting for %s", what)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// create makes the topic named after the main one with this suffix. Settings are name, value, name, value.
func (f *fixture) create(suffix string, partitions int32, settings ...string) {
	f.t.Helper()
	configs := map[string]*string{}
	for i := 0; i < len(settings); i += 2 {
		configs[settings[i]] = &settings[i+1]
	}
	_, err := f.admin.CreateTopic(f.t.Context(), partitions, -1, configs, f.route.Topic+suffix)
	must(f.t, err)
	f.awaitPartitions(suffix, int(partitions))
}

func (f *fixture) awaitPartitions(suffix string, n int) {
	f.t.Helper()
	eventually(f.t, "the partitions of "+suffix, func() bool { return f.partitions(suffix) == n })
}

func (f *fixture) partitions(suffix string) int {
	f.t.Helper()
	m, err := f.admin.Metadata(f.t.Context(), f.route.Topic+suffix)
	must(f.t, err)
	return len(m.Topics[f.route.Topic+suffix].Partitions)
}

func (f *fixture) setting(suffix, name string) string {
	f.t.Helper()
	resources, err := f.admin.DescribeTopicConfigs(f.t.Context(), f.route.Topic+suffix)
	must(f.t, err)
	must(f.t, resources[0].Err)
	for _, config := range resources[0].Configs {
		if config.Key == name {
			return config.MaybeValue()
		}
	}
	return ""
}

func (f *fixture) provision(o topology.Options) (topology.State, []string, error) {
	return topology.Provision(f.t.Context(), f.cluster, f.route, o)
}

func (f *fixture) plan() topology.Plan {
	f.t.Helper()
	state, err := topology.Inspect(f.t.Context(), f.cluster, f.route)
	must(f.t, err)
	return topology.NewPlan(state, topology.Options{})
}

func race(t *testing.T, run func() error) {
	t.Helper()
	errs := make([]error, 12)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = run() })
	}
	wg.Wait()
	must(t, errors.Join(errs...))
}

func TestProvisionModelsTopicsOnTheMainTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.route.DeadLetters = []string{"fraud"}
	f.create("", 3, "max.message.bytes", "20000000", "cleanup.policy", "compact", "min.insync.replicas", "1")

	state, warnings, err := f.provision(topology.Options{Strict: true})
	must(t, err)
	equal(t, "warnings", warnings, nil)
	equal(t, "stages", len(state.Stages()), 5)
	for suffix, want := range map[string][2]string{
		"-retry-0": {"delete", "691200000"}, ".DLT": {"delete", "-1"}, "-fraud.DLT": {"delete", "-1"}, ".hold.billing": {"compact", ""},
	} {
		equal(t, suffix+" partitions", [2]int{f.partitions(suffix), state.Partitions(f.route.Topic + suffix)}, [2]int{3, 3})
		equal(t, suffix+" size", f.setting(suffix, "max.message.bytes"), "20065536")
		equal(t, suffix+" policy", f.setting(suffix, "cleanup.policy"), want[0])
		if want[1] != "" {
			equal(t, suffix+" retention", f.setting(suffix, "retention.ms"), want[1])
		}
	}
	equal(t, "plan afterwards", summary(f.plan()), nil)
}

func TestManyInstancesProvisionAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.route.Partitions = 2
	race(t, func() error {
		state, warnings, err := f.provision(topology.Options{})
		equal(t, "warnings", warnings, nil)
		for _, stage := range state.Stages() {
			equal(t, stage.Topic, state.Partitions(stage.Topic), 2)
		}
		return err
	})
	equal(t, "no hold topic unless strict", f.partitions(".hold.billing"), 0)
}

func TestProvisionNamesAMissingMainTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, _, err := f.provision(topology.Options{})
	fails(t, err, "topic "+f.route.Topic+" does not exist", "partition count")
	definite(t, err)
	equal(t, "created", f.partitions("")+f.partitions("-retry-0"), 0)
}

func TestProvisionRefusesBeforeItCreates(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.route.Delays = seconds(60, 120)
	f.create("", 1)
	f.create("-retry-0", 1, "retention.ms", "60000")
	f.create(".DLT", 1, "cleanup.policy", "compact")
	_, _, err := f.provision(topology.Options{})
	fails(t, err, "--add-config retention.ms=691200000", ".DLT --add-config cleanup.policy=delete")
	equal(t, "created", f.partitions("-retry-1"), 0)
}

func TestProvisionOnlyWarnsOfOtherDrift(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create("", 2)
	f.create("-retry-0", 1, "retention.ms", "-1", "max.message.bytes", "9000000")
	f.create("-retry-4", 5)
	state, warnings, err := f.provision(topology.Options{})
	must(t, err)
	if len(warnings) != 1 {
		t.Fatalf("warnings: %q", warnings)
	}
	mentions(t, warnings[0], "-retry-0 has 1 partitions", "reprise apply")
	equal(t, "left alone", f.partitions("-retry-0"), 1)
	equal(t, "retired", topicsOf(retiredIn(state)), f.route.Topic+"-retry-4")
	equal(t, "its partitions", state.Partitions(f.route.Topic+"-retry-4"), 5)

	_, _, err = f.provision(topology.Options{Strict: true})
	fails(t, err, "strict order needs equal counts")
}

func TestProvisionBringsBackADeletedTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.route.Partitions = 2
	_, _, err := f.provision(topology.Options{})
	must(t, err)
	_, err = f.admin.DeleteTopic(t.Context(), f.route.Topic+".DLT")
	must(t, err)
	f.awaitPartitions(".DLT", 0)
	_, _, err = f.provision(topology.Options{})
	must(t, err)
	f.awaitPartitions(".DLT", 2)
}

func TestGrowFollowsTheMainTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.route.Partitions = 1
	_, _, err := f.provision(topology.Options{Strict: true})
	must(t, err)
	f.create("-retry-4", 1)
	_, err = f.admin.UpdatePartitions(t.Context(), 3, f.route.Topic)
	must(t, err)
	f.awaitPartitions("", 3)

	race(t, func() error { return topology.Grow(t.Context(), f.cluster, f.route) })
	for suffix, want := range map[string]int{"-retry-0": 3, ".DLT": 3, ".hold.billing": 3, "-retry-4": 1} {
		equal(t, suffix, f.partitions(suffix), want)
	}
}

func TestProvisionMarks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create("", 3)
	race(t, func() error { return topology.ProvisionMarks(t.Context(), f.cluster, f.route) })
	equal(t, "partitions", f.partitions(".marks"), 1)
	equal(t, "policy", f.setting(".marks", "cleanup.policy"), "compact")

	f = newFixture(t)
	f.create(".marks", 1)
	fails(t, topology.ProvisionMarks(t.Context(), f.cluster, f.route), "cleanup.policy=compact")
}
