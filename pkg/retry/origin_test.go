package retry_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// fromSpring gives m the origin headers that Spring writes.
func fromSpring(m kafka.Message, topic string, partition int, offset, millis int64) kafka.Message {
	m = withHeader(m, "kafka_original-topic", []byte(topic))
	m = withHeader(m, "kafka_original-partition", int32Bytes(partition))
	m = withHeader(m, "kafka_original-offset", int64Bytes(offset))
	return withHeader(m, "kafka_original-timestamp", int64Bytes(millis))
}

func TestAMainTopicRecordStartsFresh(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	copied := fromSpring(dueAt(msg("k", "v"), time.Now().Add(never)), "upstream", 3, 99, 1_700_000_000_000)
	copied = withHeader(withHeader(copied, attemptsHeader, int32Bytes(7)), groupHeader, []byte("upstream"))
	copied = withHeader(withHeader(copied, errorHeader, []byte("theirs")), "reprise_replays", int32Bytes(2))
	r.send(copied)
	calls := r.start(failFirst()).awaitCalls(2)

	equal(t, "earlier failure", calls[0].Failure(), retry.Failure{})
	for i, c := range calls {
		equal(t, "attempt", c.Attempt(), i+1)
		equal(t, "origin", c.Origin(), calls[0].Position())
		equal(t, "ID", c.ID(), fmt.Sprint(r.topic, "-0@0-", calls[0].Position().Time.UnixMilli()))
		equal(t, "replays", c.Replays(), 0)
		equal(t, "headers", len(c.Headers()), 0)
	}
}

func TestSpringsRecordsHaveAnID(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.provision()
	r.Produce(r.tier(0), fromSpring(msg("k", "v"), r.topic, 2, 17, 1_700_000_000_000))
	equal(t, "ID", r.start(succeed).awaitCalls(1)[0].ID(), r.topic+"-2@17-1700000000000")
}

func TestEveryRetryGetsItsCallWhateverItsAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Route.GiveUpAfter = time.Minute
	r.provision()
	longAgo := int64Bytes(time.Now().Add(-day).UnixMilli())
	r.Produce(r.tier(0),
		withHeader(msg("k", "beyond the limit"), attemptsHeader, int32Bytes(500)),
		withHeader(msg("k", "unreadable"), attemptsHeader, []byte("seven")),
		msg("k", "absent"),
		withHeader(msg("k", "past giving up"), "reprise_first-failure", longAgo),
		withHeader(msg("k", "fails"), attemptsHeader, int32Bytes(9)),
	)
	p := r.start(func(_ context.Context, m *retry.Message) error {
		return map[string]error{"fails": errBoom}[string(m.Value)]
	})

	r.awaitCommit(r.cfg.Route.Tiers()[0], 0, 5)
	var attempts []int
	for _, c := range p.calls() {
		attempts = append(attempts, c.Attempt())
	}
	equalLists(t, "attempts", attempts, 500, 2, 2, 2, 9)
	dead := r.Await(r.dlt(), 1)
	equal(t, "dead letters", len(dead), 1)
	equal(t, "the one that failed", string(dead[0].Value), "fails")
}
