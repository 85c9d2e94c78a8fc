package batch

import (
	"reflect"
	"testing"
)

// Bodies are stored in topics, so these bytes must always be readable.
func TestBodyGolden(t *testing.T) {
	t.Parallel()
	const golden = "\x01\x0avalue\x04\x02a\x00\x02b\x01"
	r := Record{Value: []byte("value")}
	r.Headers.Add("a", []byte{})
	r.Headers.Add("b", nil)
	if got := AppendBody([]byte("x"), r); string(got) != "x"+golden {
		t.Errorf("wrote %q", got)
	}
	if got, err := ParseBody([]byte(golden)); err != nil || !reflect.DeepEqual(got, r) {
		t.Errorf("read %#v, %v", got, err)
	}

	for cut := range len(golden) {
		if _, err := ParseBody([]byte(golden[:cut])); err == nil {
			t.Errorf("accepted the first %d bytes", cut)
		}
	}
	if _, err := ParseBody([]byte(golden + "\x00")); err == nil {
		t.Error("accepted a trailing byte")
	}
}
