package retry_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestTheDecoderSaysWhetherItsFailureIsPermanent(t *testing.T) {
	t.Parallel()
	var registryUp atomic.Bool
	decode := func(value []byte) (int, error) {
		if string(value) == "7" && !registryUp.Swap(true) {
			return 0, errors.New("the schema registry is unreachable")
		}
		n, err := strconv.Atoi(string(value))
		return n, retry.Permanent(err)
	}
	decoded := make(chan int, 10)
	b := retrytest.NewBroker(t)
	running := b.Run(retry.Config{Logger: quiet()}, retry.Typed(decode, func(_ context.Context, _ *retry.Message, n int) error {
		decoded <- n
		return nil
	}))

	running.Send(msg("k", "7")).SucceedsAfter(2)
	dead := running.Send(msg("k", "seven")).DeadLetteredAfter(1)
	equal(t, "the decoder's error is kept", errors.Is(dead.Err, strconv.ErrSyntax), true)
	equal(t, "the text for the log", dead.Err.Error(), "cannot decode the value as int")
	contains(t, string(header(b.Await(dead.To, 1)[0], errorHeader)), `parsing "seven"`)
	equal(t, "calls", len(decoded), 1)
	equal(t, "value", <-decoded, 7)
}

func TestJSONRetriesTheHandlersErrorsButNotItsOwn(t *testing.T) {
	t.Parallel()
	h := retry.JSON(func(ctx context.Context, m *retry.Message, v struct{ Total int }) error {
		equal(t, "total", v.Total, 12)
		return failFirst()(ctx, m)
	})
	running := retrytest.NewBroker(t).Run(retry.Config{Logger: quiet()}, h)

	running.Send(msg("k", `{"total": 12, "unknown": true}`)).SucceedsAfter(2)
	for _, value := range [][]byte{nil, {}, []byte(`{"total": "12"}`), []byte(`{"total": 12} and more`)} {
		equal(t, "reason", running.Send(kafka.Message{Value: value}).DeadLetteredAfter(1).Reason, retry.ReasonPermanent)
	}
}
