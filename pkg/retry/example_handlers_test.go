package retry_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func ExamplePermanent() {
	printJourney(billingConfig(), func(context.Context, *retry.Message) error {
		return retry.Permanent(errDeclined)
	}, "order-1")
	// Output: attempt 1: dead-lettered to order-placed.DLT (permanent)
}

func ExampleAfter() {
	printJourney(billingConfig(), func(context.Context, *retry.Message) error {
		return retry.After(2*time.Minute, errors.New("429 Too Many Requests"))
	}, "order-1")
	// Output:
	// attempt 1: retried to order-placed-retry-0 for 2m0s
	// attempt 2: retried to order-placed-retry-1 for 2m0s
	// attempt 3: retried to order-placed-retry-2 for 10m0s
	// attempt 4: dead-lettered to order-placed.DLT (exhausted)
}

func ExamplePostpone() {
	var checks atomic.Int64
	invoiceExists := func() bool { return checks.Add(1) > 2 }

	printJourney(billingConfig(), func(context.Context, *retry.Message) error {
		if !invoiceExists() {
			return retry.Postpone(time.Minute, errors.New("no invoice yet"))
		}
		return nil
	}, "order-1")
	// Output:
	// attempt 1: postponed to order-placed-retry-1 for 1m0s
	// attempt 1: postponed to order-placed-retry-1 for 1m0s
	// attempt 1: succeeded
}

func ExampleJSON() {
	type Order struct {
		ID    string `json:"id"`
		Cents int    `json:"cents"`
	}
	handler := retry.JSON(func(_ context.Context, _ *retry.Message, o Order) error {
		fmt.Println("charging", o.Cents, "for", o.ID)
		return nil
	})
	printJourney(billingConfig(), handler, `{"id": "order-1", "cents": 1250}`)
	printJourney(billingConfig(), handler, `{"id": "order-2", "cents": "a lot"}`)
	// Output:
	// charging 1250 for order-1
	// attempt 1: succeeded
	// attempt 1: dead-lettered to order-placed.DLT (permanent)
}

func ExampleTyped() {
	var lookups atomic.Int64
	lookUpSchema := func() error {
		if lookups.Add(1) == 1 {
			return errors.New("the schema registry is unreachable")
		}
		return nil
	}

	decode := func(value []byte) (int, error) {
		if err := lookUpSchema(); err != nil {
			return 0, err // retried
		}
		cents, err := strconv.Atoi(string(value))
		return cents, retry.Permanent(err) // dead-lettered; nil stays nil
	}
	handler := retry.Typed(decode, func(_ context.Context, _ *retry.Message, cents int) error {
		fmt.Println("charging", cents)
		return nil
	})
	printJourney(billingConfig(), handler, "twelve")
	// Output:
	// attempt 1: retried to order-placed-retry-0 for 10s
	// attempt 2: dead-lettered to order-placed.DLT (permanent)
}

func ExampleChain() {
	skipTombstones := func(next retry.Handler) retry.Handler {
		return func(ctx context.Context, m *retry.Message) error {
			if m.Value == nil {
				return nil
			}
			return next(ctx, m)
		}
	}
	handler := retry.Chain(failWith(errGateway), skipTombstones)

	fmt.Println(handler(context.Background(), &retry.Message{}))
	fmt.Println(handler(context.Background(), &retry.Message{Value: []byte("order-1")}))
	// Output:
	// <nil>
	// gateway timeout
}

func ExampleMessage_Failure() {
	rehearsal(billingConfig(), func(_ context.Context, m *retry.Message) error {
		if m.Attempt() == 1 {
			return errGateway
		}
		fmt.Printf("attempt %d in %s, after %q\n", m.Attempt(), m.Position().Topic, m.Failure().Error)
		return nil
	}, "order-1")
	// Output: attempt 2 in order-placed-retry-0, after "gateway timeout"
}

func ExampleNewMessage() {
	m := retry.NewMessage(kafka.Message{
		Topic: "order-placed", Partition: 2, Offset: 17, Time: time.UnixMilli(1700000000000),
		Headers: []kafka.Header{{Key: "tenant", Value: []byte("acme")}},
	})
	fmt.Println(m.ID(), m.Origin(), m.Attempt(), string(m.Header("tenant")))
	// Output: order-placed-2@17-1700000000000 order-placed-2@17 1 acme
}
