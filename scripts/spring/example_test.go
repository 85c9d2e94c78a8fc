package spring_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

var errInvalidCard = errors.New("invalid card")

// This route takes over the topics and groups of a listener with
//
//	@RetryableTopic(attempts = "4", backOff = @BackOff(delay = 1000, multiplier = 2), exclude = InvalidCard.class)
func Example_retryableTopic() {
	cfg := retry.Config{
		Cluster: topology.Cluster{Brokers: []string{"localhost:9092"}},
		Route: topology.Route{
			Topic:  "order-placed",
			Group:  "billing",
			Delays: topology.Exponential(time.Second, 2, 30*time.Second, 3),
			Names:  topology.SpringNames(),
		},
		NoRetryOn: retry.Is(errInvalidCard),
	}
	for _, stage := range append(cfg.Route.Tiers(), cfg.Route.DeadLetter("")) {
		fmt.Println(stage.Topic, stage.Group)
	}
	// Output:
	// order-placed-retry-1000 billing-retry-1000
	// order-placed-retry-2000 billing-retry-2000
	// order-placed-retry-4000 billing-retry-4000
	// order-placed-dlt billing-dlt
}
