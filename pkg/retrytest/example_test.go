package retrytest_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

type order struct{ Card string }

// charge is the handler under test.
var charge = retry.JSON(func(_ context.Context, m *retry.Message, o order) error {
	if o.Card == "cursed" || o.Card == "slow" && m.Attempt() == 1 {
		return errors.New("gateway timeout")
	}
	return nil
})

func ExampleRehearse() {
	t := new(fakeT) // In a test, this is your *testing.T.
	defer t.finish()

	cfg := retry.Config{Route: topology.Route{Topic: "order-placed", Delays: []time.Duration{time.Minute, time.Hour}}}
	record := retrytest.Rehearse(t, cfg, charge, kafka.Message{Value: []byte(`{"card": "cursed"}`)})
	record.DeadLetteredAfter(3)

	for _, e := range record.Events() {
		fmt.Println(e.Attempt, e.Outcome, e.To, e.Delay)
	}
	// Output:
	// 1 retried order-placed-retry-0 1m0s
	// 2 retried order-placed-retry-1 1h0m0s
	// 3 dead-lettered order-placed.DLT 0s
}

func ExampleBroker_Run() {
	t := new(fakeT) // In a test, this is your *testing.T.
	defer t.finish()

	cfg := retry.Config{Route: topology.Route{Delays: topology.Fixed(10*time.Millisecond, 2)}}
	billing := retrytest.NewBroker(t).Run(cfg, charge)

	billing.Send(kafka.Message{Value: []byte(`{"card": "good"}`)}).HandledOnce()
	billing.Send(kafka.Message{Value: []byte(`{"card": "slow"}`)}).SucceedsAfter(2)
	dead := billing.Send(kafka.Message{Value: []byte(`{"card": "cursed"}`)}).DeadLetteredAfter(3)

	fmt.Println(dead.Reason, dead.Err)
	// Output: exhausted gateway timeout
}

func ExampleBroker_Await() {
	t := new(fakeT) // In a test, this is your *testing.T.
	defer t.finish()

	broker := retrytest.NewBroker(t)
	billing := broker.Run(retry.Config{}, charge)
	billing.Send(kafka.Message{Key: []byte("order-7"), Value: []byte("not JSON")})

	letters := broker.Await(billing.Route.DeadLetter("").Topic, 1)
	fmt.Printf("%s: %s\n", letters[0].Key, letters[0].Value)
	// Output: order-7: not JSON
}
