package batch

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestEntrySizeIsTrue(t *testing.T) {
	t.Parallel()
	if size := reflect.TypeFor[entry]().Size(); size != entrySize {
		t.Errorf("an entry takes %d bytes, and Size counts %d", size, entrySize)
	}
}

func TestOfCopies(t *testing.T) {
	t.Parallel()
	value := []byte("abc")
	b := Of(Record{Value: value})
	value[0] = 'x'
	if string(b.Value(0)) != "abc" || b.Size() != 6+entrySize {
		t.Errorf("got %q in %d bytes", b.Value(0), b.Size())
	}
}

func TestKeepFiltersInOrder(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 3))
	var all, kept []Record
	for i := range int64(200) {
		r := ours(i, randomRecord(rng))
		r.LogAppendTime = i%2 == 0
		if all = append(all, r); i%3 == 1 {
			kept = append(kept, r)
		}
	}
	b := Of(all...)
	wantRecords(t, b, all)
	b.Keep(func(i int) bool { return b.Offset(i)%3 == 1 })
	wantRecords(t, b, kept)
	if b.Keep(func(int) bool { return false }); b.Len() != 0 || b.Size() != 0 {
		t.Errorf("%d records and %d bytes are left", b.Len(), b.Size())
	}
}
