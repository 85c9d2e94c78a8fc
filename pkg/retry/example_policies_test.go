package retry_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

func ExampleConfig_schedule() {
	cfg := billingConfig()
	cfg.Route.Delays = topology.Exponential(time.Second, 10, time.Minute, 3)
	cfg.Route.Attempts = 5
	printJourney(cfg, failWith(errGateway), "order-1")
	// Output:
	// attempt 1: retried to order-placed-retry-0 for 1s
	// attempt 2: retried to order-placed-retry-1 for 10s
	// attempt 3: retried to order-placed-retry-2 for 1m0s
	// attempt 4: retried to order-placed-retry-2 for 1m0s
	// attempt 5: dead-lettered to order-placed.DLT (exhausted)
}

func ExampleConfig_giveUpAfter() {
	cfg := billingConfig()
	cfg.Route.Delays = []time.Duration{25 * time.Minute}
	cfg.Route.Attempts = 1000
	cfg.Route.GiveUpAfter = time.Hour
	printJourney(cfg, failWith(errGateway), "order-1")
	// Output:
	// attempt 1: retried to order-placed-retry-0 for 25m0s
	// attempt 2: retried to order-placed-retry-0 for 25m0s
	// attempt 3: retried to order-placed-retry-0 for 25m0s
	// attempt 4: dead-lettered to order-placed.DLT (gave-up)
}

func ExampleConfig_jitter() {
	cfg := billingConfig()
	cfg.Route.Delays = []time.Duration{10 * time.Second}
	cfg.Route.Jitter = 0.5

	seconds := map[time.Duration]bool{}
	for range 500 {
		first := rehearsal(cfg, failWith(errGateway), "order-1")[0]
		seconds[first.Delay.Truncate(time.Second)] = true
	}
	fmt.Println(slices.Sorted(maps.Keys(seconds)))
	// Output: [10s 11s 12s 13s 14s]
}

// This is Spring's DefaultErrorHandler with a dead-letter recoverer.
func ExampleConfig_inPlace() {
	cfg := billingConfig()
	cfg.Route.InPlace = topology.Exponential(time.Second, 2, 0, 3)
	cfg.Route.Attempts = 1
	printJourney(cfg, failWith(errGateway), "order-1")
	// Output:
	// attempt 1: retried-in-place for 1s
	// attempt 1: retried-in-place for 2s
	// attempt 1: retried-in-place for 4s
	// attempt 1: dead-lettered to order-placed.DLT (exhausted)
}

func ExampleConfig_inPlaceOn() {
	errDeadlock := errors.New("deadlock detected")
	cfg := billingConfig()
	cfg.Route.Attempts = 2
	cfg.Route.InPlace = []time.Duration{50 * time.Millisecond}
	cfg.InPlaceOn = retry.Is(errDeadlock)

	fmt.Println(rehearsal(cfg, failWith(errDeadlock), "order-1")[0].Outcome)
	fmt.Println(rehearsal(cfg, failWith(errGateway), "order-1")[0].Outcome)
	// Output:
	// retried-in-place
	// retried
}

func ExampleConfig_retryOn() {
	cfg := billingConfig()
	cfg.RetryOn = retry.Is(retry.ErrTimeout, retry.ErrPanic).Or(func(err error) bool {
		return strings.HasPrefix(err.Error(), "gateway")
	})

	fmt.Println(rehearsal(cfg, failWith(errGateway), "order-1")[0].Outcome)
	fmt.Println(rehearsal(cfg, failWith(errDeclined), "order-1")[0].Outcome)
	// Output:
	// retried
	// dead-lettered
}

func ExampleMatcher() {
	cfg := billingConfig()
	cfg.NoRetryOn = retry.Is(errDeclined, fs.ErrNotExist).Or(retry.As[*strconv.NumError]())

	_, errNumber := strconv.Atoi("twelve")
	for _, err := range []error{fmt.Errorf("charging: %w", errDeclined), errNumber, errGateway} {
		fmt.Println(rehearsal(cfg, failWith(err), "order-1")[0].Outcome)
	}
	// Output:
	// dead-lettered
	// dead-lettered
	// retried
}

func ExampleDeadLetterRule() {
	cfg := billingConfig()
	invalid := retry.As[*strconv.NumError]()
	cfg.NoRetryOn = invalid // a rule alone skips no retries
	cfg.DeadLetterRules = []retry.DeadLetterRule{
		{Name: "validation", When: invalid},
		{Name: "declined", When: retry.Is(errDeclined)},
	}
	printJourney(cfg, func(_ context.Context, m *retry.Message) error {
		_, err := strconv.Atoi(string(m.Value))
		return err
	}, "twelve")
	// Output: attempt 1: dead-lettered to order-placed-validation.DLT (permanent)
}

func ExampleConfig_names() {
	cfg := billingConfig()
	cfg.Route.Delays = []time.Duration{time.Second, 2 * time.Second}
	cfg.Route.Names = topology.SpringNames()
	printJourney(cfg, failWith(errGateway), "order-1")
	// Output:
	// attempt 1: retried to order-placed-retry-1000 for 1s
	// attempt 2: retried to order-placed-retry-2000 for 2s
	// attempt 3: dead-lettered to order-placed-dlt (exhausted)
}

func ExampleConfig_Validate() {
	cfg := billingConfig()
	cfg.RetryOn, cfg.NoRetryOn = retry.Is(errGateway), retry.Is(errDeclined)
	cfg.Timeout = 30
	fmt.Println(cfg.Validate())
	// Unordered output:
	// Timeout: must be at least 1ms (is its unit missing?); leave it out for the default
	// RetryOn: is an allow list and NoRetryOn is a deny list; set only one
}

func ExampleConsumer_Rehearse() {
	c, err := retry.New(billingConfig(), failWith(errGateway))
	if err != nil {
		log.Panic(err)
	}
	for _, e := range c.Rehearse(context.Background(), kafka.Message{Value: []byte("order-1")}) {
		fmt.Println(e.Attempt, e.Outcome, e.To, e.Delay)
	}
	// Output:
	// 1 retried order-placed-retry-0 10s
	// 2 retried order-placed-retry-1 1m0s
	// 3 retried order-placed-retry-2 10m0s
	// 4 dead-lettered order-placed.DLT 0s
}
