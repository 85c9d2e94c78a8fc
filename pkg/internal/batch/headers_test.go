package batch

import (
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func list(h Headers) (pairs []kmsg.Header) {
	for key, value := range h.All() {
		pairs = append(pairs, kmsg.Header{Key: string(key), Value: value})
	}
	return pairs
}

func TestHeadersKeepOrderDuplicatesAndNull(t *testing.T) {
	t.Parallel()
	var h, copied Headers
	h.Add("a", nil)
	h.AddString("b", "2")
	h.AddString("a", "")
	want := []kmsg.Header{{Key: "a"}, {Key: "b", Value: []byte("2")}, {Key: "a", Value: []byte{}}}
	if got := list(h); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
	copied.AddAll(h, func(key []byte) bool { return string(key) == "a" })
	if got := list(copied); !reflect.DeepEqual(got, []kmsg.Header{want[0], want[2]}) {
		t.Errorf("copied %#v", got)
	}
}

func TestHeadersStopAtAMalformedPair(t *testing.T) {
	t.Parallel()
	for _, bad := range []string{"", "\x01\x00", "\x7ek", "\x02k", "\x02k\x04v", "\x02k\x03", "\xff"} {
		h := Headers{Count: 5, Bytes: []byte("\x02a\x02b" + bad)}
		var copied Headers
		copied.AddAll(h, func([]byte) bool { return true })
		if len(list(h)) != 1 || copied.Count != 1 || !copied.wellFormed() {
			t.Errorf("after %q: listed %v and copied %v", bad, list(h), copied)
		}
	}
}
