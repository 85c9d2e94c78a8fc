package envelope

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

func deadLetter() *Envelope {
	return &Envelope{
		Origin: Origin{Topic: "payments", Partition: 5, Offset: 300, Time: 0x01a000000000},
		Group:  "ledger", Attempt: 4, Due: 0x01a000000fa0, FirstFailure: 0x01a000000064,
		ErrorType: "*net.OpError", Error: "connection refused", Reason: "exhausted", Replays: 1,
	}
}

// golden is deadLetter as it is stored. Every release must read these bytes, and so must Spring.
func golden(prefix string) []string {
	return []string{
		prefix + "exception-fqcn", "*net.OpError",
		prefix + "exception-cause-fqcn", "*net.OpError",
		prefix + "exception-message", "connection refused",
		prefix + "exception-stacktrace", "",
		prefix + "original-topic", "payments",
		prefix + "original-partition", "\x00\x00\x00\x05",
		prefix + "original-offset", "\x00\x00\x00\x00\x00\x00\x01\x2c",
		prefix + "original-timestamp", "\x00\x00\x01\xa0\x00\x00\x00\x00",
		prefix + "original-timestamp-type", "CreateTime",
		"kafka_dlt-original-consumer-group", "ledger",
		"retry_topic-original-timestamp", "\x01\xa0\x00\x00\x00\x00",
		"retry_topic-attempts", "\x00\x00\x00\x04",
		"retry_topic-backoff-timestamp", "\x01\xa0\x00\x00\x0f\xa0",
		"reprise_first-failure", "\x00\x00\x01\xa0\x00\x00\x00\x64",
		"reprise_reason", "exhausted",
		"reprise_replays", "\x00\x00\x00\x01",
	}
}

func written(from batch.Headers, e *Envelope, f Family) (h batch.Headers) {
	Write(&h, from, e, f)
	return h
}

func TestGolden(t *testing.T) {
	t.Parallel()
	for family, prefix := range map[Family]string{Retry: "kafka_", Recoverer: "kafka_dlt-"} {
		wantHeaders(t, written(batch.Headers{}, deadLetter(), family).All(), golden(prefix)...)
		if got := Read(headers(golden(prefix)...)); got != *deadLetter() {
			t.Errorf("%s: read %+v", prefix, got)
		}
	}
}

func TestGoldenRetryLeavesOutWhatSaysNothing(t *testing.T) {
	t.Parallel()
	e, all := deadLetter(), golden("kafka_")
	e.Reason, e.Replays = "", 0
	stored := slices.Concat(all[0:2], all[4:6], all[8:28])
	wantHeaders(t, written(batch.Headers{}, e, Retry).All(), stored...)
	if got := Read(headers(stored...)); got != *e {
		t.Errorf("read %+v", got)
	}
}

func TestReadIntoReturnsEnoughForWrite(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(2, 2))
	pool := append(golden("kafka_"), "trace", "abc", "none", null, "", "")
	for range 500 {
		var pairs []string
		for range rng.IntN(12) {
			i := 2 * rng.IntN(len(pool)/2)
			pairs = append(pairs, pool[i:i+2]...)
		}
		from := headers(pairs...)
		own := ReadInto(new(Envelope), from)
		if got, want := show(written(own, deadLetter(), Retry).All()), show(written(from, deadLetter(), Retry).All()); got != want {
			t.Fatalf("got\n%swant\n%s", got, want)
		}
	}
}

func TestWriteReplacesRetryHeadersAndKeepsTheUsers(t *testing.T) {
	t.Parallel()
	before := []string{"dup", "1", "kafka_original-topic-hint", "x", "retry_topic-owner", null, "reprise_", "", "", ""}
	after := []string{"dup", "1", "kafka_dlt-", "y", "kafka_correlationId", "z", "kafka_key-original-topic", "k", "Retry_Topic-Attempts", "9"}
	from := headers(slices.Concat(before, golden("kafka_"), golden("kafka_dlt-"), []string{"kafka_key-exception-message", "old"}, after)...)

	wantHeaders(t, User(from), slices.Concat(before, after)...)
	dst := headers("left", "over")
	Write(&dst, from, &Envelope{Attempt: 1}, Retry)
	wantHeaders(t, dst.All(), slices.Concat(before, after, []string{"retry_topic-attempts", "\x00\x00\x00\x01"})...)
}

func TestWriteCapsText(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("€", 2000)
	got := Read(written(batch.Headers{}, &Envelope{ErrorType: long, Error: long, Stack: long, Reason: long}, Retry))
	if want := (Envelope{ErrorType: long[:255], Error: long[:1023], Stack: long[:4095], Reason: long[:255]}); got != want {
		t.Errorf("got lengths %d, %d, %d and %d", len(got.ErrorType), len(got.Error), len(got.Stack), len(got.Reason))
	}
}

func TestHugeAttemptDoesNotStartOver(t *testing.T) {
	t.Parallel()
	if got := Read(written(batch.Headers{}, &Envelope{Attempt: math.MaxInt}, Retry)).Attempt; got != maxCount {
		t.Errorf("got %d", got)
	}
}

func TestShortestIsJavasBigInteger(t *testing.T) {
	t.Parallel()
	for n, want := range map[int64]string{
		0: "\x00", -1: "\xff", 127: "\x7f", 128: "\x00\x80", -128: "\x80", -129: "\xff\x7f",
		math.MaxInt64: "\x7f\xff\xff\xff\xff\xff\xff\xff", math.MinInt64: "\x80\x00\x00\x00\x00\x00\x00\x00",
	} {
		if got := new(number).shortest(n); string(got) != want || signed(got) != n {
			t.Errorf("%d is %x, want %x", n, got, want)
		}
	}
}

func TestEveryHopReadsWhatTheLastWrote(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 1))
	text := func() string { return strings.Repeat("é", rng.IntN(3)*30) }
	time := func() int64 { return rng.Int64N(2) * (minTime + rng.Int64N(maxTime-minTime)) }
	h := headers("trace", "abc", "none", null)
	for range 2000 {
		e := Envelope{
			Origin: Origin{Topic: "a.B_c-1", Partition: rng.Int32N(1 << 20), Offset: rng.Int64N(1 << rng.IntN(60)), Time: time() - 1, LogAppendTime: rng.IntN(2) == 0},
			Group:  text(), Attempt: rng.IntN(1 << rng.IntN(24)), Due: time(), FirstFailure: time(),
			ErrorType: text(), Error: text(), Stack: text(), Reason: text(), Replays: rng.IntN(3),
		}
		h = written(h, &e, Family(rng.IntN(2)))
		if got := Read(h); got != e || h.Count > 18 {
			t.Fatalf("wrote %+v\nread %+v from %d headers", e, got, h.Count)
		}
	}
	wantHeaders(t, User(h), "trace", "abc", "none", null)
}

func TestShedEmptiesOnlyTextAndStack(t *testing.T) {
	t.Parallel()
	for _, family := range []Family{Retry, Recoverer} {
		from, e := headers("none", null, "kafka_exception-message-id", "7"), deadLetter()
		e.Stack = "goroutine 1"
		got := Shed(written(from, e, family))
		e.Error, e.Stack = "", ""
		if got, want := show(got.All()), show(written(from, e, family).All()); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestWriteAndPeekDoNotAllocate(t *testing.T) {
	var dst batch.Headers
	from, e := headers(append(golden("kafka_"), "trace", "abc")...), deadLetter()
	if n := testing.AllocsPerRun(10, func() {
		Write(&dst, from, e, Retry)
		_, e.Due = Peek(dst)
	}); n != 0 {
		t.Errorf("got %v allocations", n)
	}
}

func BenchmarkWrite(b *testing.B) {
	var dst batch.Headers
	from, e := headers("trace", "abc"), deadLetter()
	for b.Loop() {
		Write(&dst, from, e, Retry)
	}
}
