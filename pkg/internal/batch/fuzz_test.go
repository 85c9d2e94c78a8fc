package batch

import (
	"encoding/binary"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func FuzzDecode(f *testing.F) {
	for _, c := range testCodecs {
		records := []kmsg.Record{{Key: []byte("k"), Headers: []kmsg.Header{{Key: "h"}}}, at(2)[0]}
		f.Add(slices.Concat(plain.encode(0, at(0), transactional(1)), marker(1, 1, abort), c.encode(2, records)), int64(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, from int64) {
		// Mend the checksums, or few inputs would get past them.
		data = slices.Clone(data)
		for rest := data; len(rest) >= atRecords; {
			size := 12 + int(binary.BigEndian.Uint32(rest[8:]))
			if size < atRecords || size > len(rest) {
				break
			}
			sealed(rest[:size])
			rest = rest[size:]
		}

		got, _ := Decode(data, Options{From: from, Aborted: []Aborted{{1, 0}}, MaxBatchBytes: 1 << 16})
		records, floor := make([]Record, got.Block.Len()), from
		for i := range records {
			records[i] = got.Block.Record(i)
			if records[i].Offset < floor || len(list(records[i].Headers)) > records[i].Headers.Count {
				t.Fatalf("record %d is %+v, after offset %d", i, records[i], floor)
			}
			floor = records[i].Offset + 1
		}
		if got.Next < floor {
			t.Fatalf("next is %d, before %d", got.Next, floor)
		}

		// What was consumed is sound by itself.
		again, err := Decode(data[:got.Used], Options{From: from, Aborted: []Aborted{{1, 0}}})
		if err != nil || again.Next != got.Next {
			t.Fatalf("the first %d bytes give next %d, not %d, and %v", got.Used, again.Next, got.Next, err)
		}
		wantRecords(t, again.Block, records)
	})
}

func FuzzParseBody(f *testing.F) {
	f.Add([]byte("\x02k\x0avalue\x04\x02a\x00\x02b\x01"))
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := ParseBody(body)
		if err != nil {
			return
		}
		again, err := ParseBody(AppendBody(nil, r))
		if err != nil || !reflect.DeepEqual(again, r) || len(list(r.Headers)) != r.Headers.Count {
			t.Fatalf("%#v came back as %#v, %v", r, again, err)
		}
	})
}
