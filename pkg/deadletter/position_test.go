package deadletter

import (
	"maps"
	"testing"
)

func TestParsePosition(t *testing.T) {
	for text, want := range map[string]Position{"2:17": {"", 2, 17}, "order-placed.DLT:0:0": {"order-placed.DLT", 0, 0}} {
		if got, err := ParsePosition(text); err != nil || got != want || got.String() != text {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "17", "a:1", "-1:2", "1:-2", "a:b:1:2", "2147483648:0", "0:9223372036854775807"} {
		if got, err := ParsePosition(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(ends{{"a.DLT", 0}: 7, {"a.DLT", 11}: 0, {"b", 1}: 1 << 40}.token())
	f.Add(ends{}.token())
	f.Fuzz(func(t *testing.T, token string) {
		if e, err := parseEnds(token); err == nil {
			if again, err := parseEnds(e.token()); err != nil || !maps.Equal(e, again) {
				t.Errorf("%v came back as %v, %v", e, again, err)
			}
		}
	})
}
