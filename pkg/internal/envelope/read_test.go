package envelope

import (
	"slices"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// origin returns the three headers that an origin needs, for partition 0 and offset 1.
func origin(prefix, topic string) []string {
	return []string{
		prefix + "original-topic", topic,
		prefix + "original-partition", "\x00\x00\x00\x00",
		prefix + "original-offset", "\x00\x00\x00\x00\x00\x00\x00\x01",
	}
}

func TestRead(t *testing.T) {
	t.Parallel()
	const due1, due2 = "\x01\xa0\x00\x00\x00\x01", "\x01\xa0\x00\x00\x00\x02"
	from := func(topic string) Envelope { return Envelope{Origin: Origin{Topic: topic, Offset: 1}} }
	tests := []struct {
		name  string
		pairs []string
		want  Envelope
	}{
		{"nothing", []string{"trace", "abc"}, Envelope{}},
		{
			"Spring appends on each hop",
			[]string{nameAttempts, "\x00\x00\x00\x02", nameDue, due1, nameGroup, "a", nameAttempts, "\x00\x00\x00\x03", nameDue, due2, nameGroup, "b"},
			Envelope{Attempt: 3, Due: 0x01a000000002, Group: "b"},
		},
		{
			"an earlier hop does not stand in for an unreadable one",
			[]string{nameAttempts, "\x00\x00\x00\x02", nameDue, due1, nameGroup, "a", nameAttempts, null, nameDue, "soon", nameGroup, null},
			Envelope{},
		},
		{"due time as an int64", []string{nameDue, "\x00\x00" + due1}, Envelope{Due: 0x01a000000001}},
		{"attempts as one unsigned byte", []string{nameAttempts, "\xc8"}, Envelope{Attempt: 200}},
		{"the retry family's origin wins", slices.Concat(origin("kafka_dlt-", "a"), origin("kafka_", "b"), origin("kafka_dlt-", "c")), from("b")},
		{"the recoverer's first origin wins", slices.Concat(origin("kafka_dlt-", "a"), origin("kafka_dlt-", "b")), from("a")},
		{"families are not mixed", slices.Concat(origin("kafka_", "a")[:4], origin("kafka_dlt-", "b")[2:]), Envelope{}},
		{"the cause is the type", []string{"kafka_exception-cause-fqcn", "Cause", "kafka_exception-fqcn", "Wrapper"}, Envelope{ErrorType: "Cause"}},
		{"no cause", []string{"kafka_dlt-exception-fqcn", "Outer"}, Envelope{ErrorType: "Outer"}},
		{
			"the latest failure wins whole",
			[]string{"kafka_exception-cause-fqcn", "Old", "kafka_exception-stacktrace", "old", "kafka_dlt-exception-fqcn", "New"},
			Envelope{ErrorType: "New"},
		},
		{
			"the key did not deserialize",
			[]string{"kafka_key-exception-fqcn", "Bad", "kafka_key-exception-message", "key", "kafka_key-exception-stacktrace", "at"},
			Envelope{ErrorType: "Bad", Error: "key", Stack: "at"},
		},
	}
	for _, tt := range tests {
		h := headers(tt.pairs...)
		if got := Read(h); got != tt.want {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
		if group, due := Peek(h); string(group) != tt.want.Group || due != tt.want.Due {
			t.Errorf("%s: peeked %q and %d", tt.name, group, due)
		}
	}
}

func TestWrongEncodingReadsAsAbsent(t *testing.T) {
	t.Parallel()
	times := []string{
		"0", "5000", "99999", "600000", "86400000", "1700000000", "1700000000000", "2027-01-02T00:00:00Z", "PT30S", "10 min",
		"\x65\x53\xf1\x00", "\x00\x00\x00\x00\x65\x53\xf1\x00", // seconds
		"\x00\x06\x0a\x24\x18\x1e\x40\x00", // microseconds
		"\x01\x68\xe5\xcf\x8b\x01\x00\x00", // little-endian
		"\x42\x78\xbc\xfe\x56\x80\x00\x00", // a double
		"\xff",
	}
	counts := []string{"2", "10", "100", "1000", "0002", "2.0\n", "\x00\x02", "\x02\x00\x00\x00", "\xff\xff\xff\xff"}
	for name, values := range map[string][]string{
		nameDue: times, nameFirstFailure: times, nameAttempts: counts, nameReplays: counts,
		"kafka_original-topic":     {"a b", "a\r\nb", "a/b", "é"},
		"kafka_original-partition": {"3", "1000", "\xff\xff\xff\xff"},
		"kafka_original-offset":    {"42", "12345678", "\x00\x00\x00\x2a", "\xff\xff\xff\xff\xff\xff\xff\xff"},
	} {
		for _, value := range slices.Concat(values, []string{"", null}) {
			pairs, want := []string{name, value}, Envelope{}
			if f, _ := classify([]byte(name)); f.isOrigin() {
				pairs = append(pairs, origin("kafka_", "a")...)
			}
			if got := Read(headers(pairs...)); got != want {
				t.Errorf("%s=%q: got %+v", name, value, got)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(headers(append(golden("kafka_"), "trace", null)...).Bytes)
	f.Add(headers(golden("kafka_dlt-")...).Bytes)
	f.Fuzz(func(t *testing.T, raw []byte) {
		h := batch.Headers{Count: len(raw), Bytes: raw}
		e := Read(h)
		if group, due := Peek(h); string(group) != e.Group || due != e.Due {
			t.Fatalf("peeked %q and %d, but read %+v", group, due, e)
		}
		next := Shed(written(h, &e, Retry))
		if show(User(next)) != show(User(h)) {
			t.Fatal("the user's headers changed")
		}
		again := Read(next)
		e.Error, e.Stack, e.ErrorType, e.Reason = "", "", again.ErrorType, again.Reason // shed, or perhaps cut
		if again != e {
			t.Fatalf("wrote %+v\nread %+v", e, again)
		}
	})
}

func BenchmarkPeek(b *testing.B) {
	h := headers(golden("kafka_")...)
	for b.Loop() {
		Peek(h)
	}
}

func BenchmarkRead(b *testing.B) {
	h := headers(golden("kafka_")...)
	for b.Loop() {
		Read(h)
	}
}
