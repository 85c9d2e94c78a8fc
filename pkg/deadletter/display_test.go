package deadletter

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestShow(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for _, c := range []struct {
		value  string
		format Format
		limit  int
		want   Shown
	}{
		{`{"cents":12345678901234567890}`, Auto, 0, Shown{"{\n  \"cents\": 12345678901234567890\n}", JSON, false}},
		{"\"\u202e\"", Auto, 0, Shown{`"\u202e"`, JSON, false}},
		{deep, Auto, 0, Shown{deep, JSON, false}},
		{"one\r\ntwo\r", JSON, 0, Shown{"one\ntwo\\r", Text, false}},
		{"café", Auto, 4, Shown{"caf", Text, true}},
		{"\x1b[2J\xff", Text, 0, Shown{`\x1b[2J\xff`, Text, false}},
		{"\x00ab", Auto, 2, Shown{"00000000  00 61                                             |.a|", Hex, true}},
	} {
		if got := Bytes(c.value).Show(c.format, c.limit); got != c.want {
			t.Errorf("%.40q: got %.200v", c.value, got)
		}
	}
}

func FuzzShow(f *testing.F) {
	f.Add([]byte("{\"a\":\"\u009b\"}"), 9)
	f.Fuzz(func(t *testing.T, value []byte, limit int) {
		for _, format := range []Format{Auto, Text, Hex} {
			if text := Bytes(value).Show(format, limit).Text; !utf8.ValidString(text) || strings.ContainsFunc(text, unprintable) {
				t.Errorf("got %q", text)
			}
		}
	})
}
