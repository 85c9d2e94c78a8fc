package topology_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/reprise-kafka/reprise/topology"
)

func ExampleRoute() {
	route := topology.Route{Topic: "order-placed", Group: "billing", DeadLetters: []string{"validation"}}
	for _, tier := range route.Tiers() {
		fmt.Println(tier.Topic, tier.Group, tier.Delay)
	}
	fmt.Println(route.DeadLetter("").Topic, route.DeadLetter("validation").Topic)
	// Output:
	// order-placed-retry-0 billing-retry-0 10s
	// order-placed-retry-1 billing-retry-1 1m0s
	// order-placed-retry-2 billing-retry-2 10m0s
	// order-placed.DLT order-placed-validation.DLT
}

func ExampleRoute_formerGroups() {
	route := topology.Route{Topic: "order-placed", Group: "payments", FormerGroups: []string{"billing"}}
	fmt.Println(route.Owns("billing"), route.Main().ResumeFrom, route.TierAfter(1).ResumeFrom)
	// Output: true [billing] [payments billing-retry-0 billing]
}

func ExampleRoute_Validate() {
	route := topology.Route{Topic: "order-placed", Delays: []time.Duration{500}}
	fmt.Println(route.Validate())
	// Output:
	// Route.Group: is required
	// Route.Delays[0]: is 500ns, less than a millisecond; is its unit missing?
}

func ExampleValidateRoutes() {
	fmt.Println(topology.ValidateRoutes(
		topology.Route{Topic: "order", Group: "billing", DeadLetters: []string{"placed"}},
		topology.Route{Topic: "order-placed", Group: "billing"},
	))
	// Output: Routes[1].Names.DeadLetter: the dead-letter topic "order-placed.DLT" is also route order's dead-letter topic; rename one
}

func ExampleFixed() {
	fmt.Println(topology.Fixed(30*time.Second, 3))
	// Output: [30s 30s 30s]
}

func ExampleExponential() {
	fmt.Println(topology.Exponential(time.Second, 3, 20*time.Second, 5))
	// Output: [1s 3s 9s 20s 20s]
}

func ExampleSpringNames() {
	route := topology.Route{
		Topic:  "order-placed",
		Group:  "billing",
		Delays: topology.Exponential(time.Second, 2, 2*time.Second, 4),
		Names:  topology.SpringNames(),
	}
	for _, tier := range route.Tiers() {
		fmt.Println(tier.Topic)
	}
	fmt.Println(route.DeadLetter("").Topic)
	// Output:
	// order-placed-retry-1000
	// order-placed-retry-2000
	// order-placed-dlt
}

func ExamplePerGroupNames() {
	route := topology.Route{Topic: "order-placed", Group: "billing", Names: topology.PerGroupNames()}
	fmt.Println(route.TierAfter(1).Topic, route.DeadLetter("").Topic)
	// Output: order-placed-billing-retry-0 order-placed-billing.DLT
}

func ExampleNames() {
	route := topology.Route{
		Topic: "order-placed",
		Group: "billing",
		Names: topology.Names{Retry: "{topic}.retry.{ms}", DeadLetter: "{topic}.dlq.{name}"},
	}
	fmt.Println(route.TierAfter(1).Topic, route.DeadLetter("").Topic)
	// Output: order-placed.retry.10000 order-placed.dlq
}

// exampleCluster starts an embedded broker that has the topic order-placed.
func exampleCluster() (cluster topology.Cluster, stop func()) {
	broker := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(6, "order-placed"))
	return topology.Cluster{Brokers: broker.ListenAddrs()}, broker.Close
}

func ExampleNewPlan() {
	cluster, stop := exampleCluster()
	defer stop()
	ctx := context.Background()

	route := topology.Route{Topic: "order-placed", Group: "billing", Attempts: 2}
	state, err := topology.Inspect(ctx, cluster, route)
	if err != nil {
		log.Panic(err)
	}
	plan := topology.NewPlan(state, topology.Options{})
	for _, change := range plan.Changes {
		fmt.Println(change.Action, change.Topic, change.Partitions)
	}
	if err := plan.Apply(ctx, cluster); err != nil {
		log.Panic(err)
	}
	// Output:
	// create order-placed-retry-0 6
	// create order-placed.DLT 6
}

func ExampleProvision() {
	cluster, stop := exampleCluster()
	defer stop()

	route := topology.Route{Topic: "order-placed", Group: "billing", Attempts: 2}
	state, warnings, err := topology.Provision(context.Background(), cluster, route, topology.Options{})
	if err != nil {
		log.Panic(err)
	}
	for _, stage := range state.Stages() {
		fmt.Println(stage.Kind, stage.Topic, state.Partitions(stage.Topic))
	}
	fmt.Println(len(warnings), "warnings")
	// Output:
	// main order-placed 6
	// retry order-placed-retry-0 6
	// dead-letter order-placed.DLT 6
	// 0 warnings
}
