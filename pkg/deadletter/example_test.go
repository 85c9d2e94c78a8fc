package deadletter_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/topology"
)

func ExampleStore_Replay() {
	ctx := context.Background()
	store, err := deadletter.New(
		topology.Cluster{Brokers: []string{"localhost:9092"}},
		topology.Route{Topic: "order-placed", Group: "billing"},
	)
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	timeouts := deadletter.Selection{Filter: deadletter.Filter{Error: "timeout"}}
	result, err := store.Replay(ctx, timeouts, deadletter.ReplayOptions{
		Options: deadletter.Options{By: "nightly-job", Note: "gateway is back"},
		Rate:    500,
	})
	fmt.Println("replayed", result.Done, err)
}

func ExampleBytes_Show() {
	fmt.Println(deadletter.Bytes(`{"cents":1999}`).Show(deadletter.Auto, 4096).Text)
	// Output:
	// {
	//   "cents": 1999
	// }
}
