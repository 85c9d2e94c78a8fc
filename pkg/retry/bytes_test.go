package retry_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func identical[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) { // which tells nil from empty
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func TestBytesReachEveryTopicUnchanged(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4, soon, soon)
	headers := []kafka.Header{
		{Key: "b", Value: []byte("1")}, {Key: "a"}, {Key: "b", Value: []byte{}}, {Key: "", Value: noise(16)},
		{Key: "kafka_correlationId", Value: []byte("ours")}, {Key: "b", Value: []byte("1")},
	}
	sent := []kafka.Message{
		{Partition: 0},
		{Partition: 1, Key: []byte{}, Value: []byte{}, Headers: headers[:3]},
		{Partition: 2, Key: noise(40), Value: noise(300), Headers: headers},
		{Partition: 3, Key: []byte("tombstone"), Headers: headers[3:]},
	}
	r.send(sent...)
	p := r.start(fail)

	for _, topic := range []string{r.tier(0), r.tier(1), r.dlt()} {
		for i, got := range r.Await(topic, len(sent)) {
			equal(t, "partition in "+topic, got.Partition, i)
			identical(t, "key in "+topic, got.Key, sent[i].Key)
			identical(t, "value in "+topic, got.Value, sent[i].Value)
			identical(t, "headers in "+topic, append([]kafka.Header(nil), got.Headers[:len(sent[i].Headers)]...), sent[i].Headers)
		}
	}
	for _, c := range p.awaitCalls(12) {
		want := sent[c.Origin().Partition]
		identical(t, "key in a call", c.Key, want.Key)
		identical(t, "value in a call", c.Value, want.Value)
		identical(t, "headers in a call", c.Headers(), want.Headers)
	}
}

func TestATopicWithFewerPartitionsTakesTheNumberModuloItsCount(t *testing.T) {
	t.Parallel()
	r := newRig(t, 5, never)
	r.createTopic(r.tier(0), 2)
	r.send(numbered(5, 5)...)
	r.start(fail)
	for _, m := range r.Await(r.tier(0), 5) {
		equal(t, "partition of "+string(m.Value), m.Partition, int(m.Value[0]-'0')%2)
	}
}

func TestForwardsAreStampedNowAndKeepTheirOriginTime(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	old := msg("k", "v")
	old.Time = time.Now().Add(-3 * day).Truncate(time.Millisecond)
	r.send(old)
	p := r.start(fail)

	for i, topic := range []string{r.tier(0), r.dlt()} {
		stored := r.Await(topic, 1)[0]
		notBefore(t, "the timestamp in "+topic, stored.Time, p.calls()[i].ended.Truncate(time.Millisecond))
		notBefore(t, "the clock", time.Now(), stored.Time)
		equal(t, "origin time", p.calls()[i].Origin().Time, old.Time)
	}
}

func TestRetryHeadersAreSpringsAndDoNotPileUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.cfg.Route.Attempts = 4
	r.send(msgOn(1, "", "fine"), msgOn(1, "k", "poison"))
	p := r.start(func(_ context.Context, m *retry.Message) error {
		if m.Key == nil {
			return nil
		}
		return fmt.Errorf("failure %d", m.Attempt())
	})

	dead := r.Await(r.dlt(), 1)[0]
	for i, m := range append(r.Await(r.tier(0), 3), dead) {
		seen := map[string]bool{}
		for _, h := range m.Headers {
			equal(t, "a second "+h.Key, seen[h.Key], false)
			seen[h.Key] = true
		}
		equalLists(t, "attempts", header(m, attemptsHeader), int32Bytes(i+2)...)
		equal(t, "error", string(header(m, errorHeader)), fmt.Sprint("failure ", i+1))
		equal(t, "group", string(header(m, groupHeader)), r.cfg.Route.Group)
		equal(t, "origin topic", string(header(m, "kafka_original-topic")), r.topic)
		equalLists(t, "origin partition", header(m, "kafka_original-partition"), int32Bytes(1)...)
		equalLists(t, "origin offset", header(m, "kafka_original-offset"), int64Bytes(1)...)
		equal(t, "has a reason", seen["reprise_reason"], m.Topic == r.dlt())
	}
	last := p.awaitEvents(retry.DeadLettered, 1)[0].Message
	equal(t, "reason", string(header(dead, "reprise_reason")), "exhausted")
	equalLists(t, "first failure", header(dead, "reprise_first-failure"), header(r.Await(r.tier(0), 1)[0], "reprise_first-failure")...)
	equalLists(t, "as the handler saw it", int64Bytes(last.Failure().First.UnixMilli()), header(dead, "reprise_first-failure")...)
	equal(t, "the error that it saw", last.Failure().Error, "failure 3")
}

func TestErrorTextIsCapped(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.send(msg("k", "v"))
	p := r.start(func(context.Context, *retry.Message) error { return errors.New(strings.Repeat("€", 1<<20)) })

	text := header(r.Await(r.tier(0), 1)[0], errorHeader)
	if len(text) > 1024 || len(text) < 1000 || !utf8.Valid(text) {
		t.Errorf("the stored text has %d bytes, valid: %v", len(text), utf8.Valid(text))
	}
	p.stop()
	if size := len(p.logs()); size > 20_000 {
		t.Errorf("one failure wrote %d bytes of logs", size)
	}
}

func TestAHandlerMayKeepItsMessageOrReassignItsFields(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, never)
	r.cfg.MemoryBytes = 1 << 20
	const n = 3000
	for from := 0; from < n; from += 100 {
		r.send(numbered(n, 1)[from : from+100]...)
	}
	p := r.start(func(_ context.Context, m *retry.Message) error {
		_ = append(m.Key, "spills over"...) // into no neighbour's bytes
		if m.Position().Offset%100 != 7 {
			return nil
		}
		m.Key, m.Value = nil, []byte("changed")
		return errBoom
	})

	r.awaitCommit(r.cfg.Route.Main(), 0, n)
	for i, m := range r.Await(r.tier(0), n/100) {
		equal(t, "forwarded key", string(m.Key), "key-"+string(m.Value))
		equal(t, fmt.Sprint("forward ", i, " has the handler's value"), string(m.Value) == "changed", false)
	}
	for _, c := range p.calls() {
		if offset := c.Position().Offset; offset%100 != 7 {
			equal(t, "kept value", string(c.Value), fmt.Sprint(offset))
		}
	}
}
