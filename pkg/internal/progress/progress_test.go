package progress

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"reflect"
	"strings"
	"testing"
)

// golden is stored in brokers, with offset 100. Every release must read it.
var golden = map[string]Progress{
	"":                                 {},
	"reprise1:AAAAAAAAAAAAAAGDB1t98aU": {Done: []Range{{101, 1000}}},
	"reprise1:AAAAAAAAAAAAAa4Bh97ggw":  {Done: []Range{{101, 104}, {105, 106}, {107, 109}}},
	"reprise1:gKCr/vliGAZQ6Ker/vliDA4QCXRvbyBsYXJnZQBFTY7y": {
		Stuck: "too large", StuckSince: 1700000000000, Partitions: 12, BlockedKeys: 3, HeldRecords: 40, BlockedSince: 1700000000500,
		FirstPartitions: 6, Cluster: 7, Topic: 8,
	},
}

func isZero(p Progress) bool { return reflect.DeepEqual(p, Progress{}) }

// wrap gives any body a valid prefix and checksum.
func wrap(offset int64, body string) string {
	return prefix + base64.RawStdEncoding.EncodeToString(binary.BigEndian.AppendUint32([]byte(body), checksum(offset, []byte(body))))
}

func TestGolden(t *testing.T) {
	t.Parallel()
	for metadata, p := range golden {
		if got := Encode(100, p); got != metadata {
			t.Errorf("%+v is encoded as %q, want %q", p, got, metadata)
		}
		if got := Decode(100, metadata); !reflect.DeepEqual(got, p) {
			t.Errorf("%q is decoded as %+v, want %+v", metadata, got, p)
		}
	}
}

func TestDecodeIgnoresAnotherOffsetsMetadata(t *testing.T) {
	t.Parallel()
	for metadata := range golden {
		for _, offset := range []int64{-1, 0, 99, 101, 100 + 1<<32} {
			if got := Decode(offset, metadata); !isZero(got) {
				t.Errorf("at %d, got %+v", offset, got)
			}
		}
	}
}

func TestDecodeIgnoresForeignAndDamagedMetadata(t *testing.T) {
	t.Parallel()
	const noFields = "\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	bad := []string{
		"consumer-1-9f3c", `{"offset":100}`, prefix, prefix + "!!!!",
		wrap(100, "\x02\x02"),
		wrap(100, noFields[1:]+"\x09abc"),                                  // text runs past the end
		wrap(100, "\x02"+noFields[1:]+"\x02"),                              // unknown form
		wrap(100, noFields+"\x00\x01\x01\x01"),                             // half a range
		wrap(100, noFields+"\x00\x01\x00"),                                 // empty range
		wrap(100, noFields+"\x00\x01\xff\xff\xff\xff\xff\xff\xff\xff\x7f"), // beyond the last offset
		wrap(100, noFields+"\x01"+strings.Repeat("\x55", 4000)),            // longer than we write
	}
	for metadata := range golden {
		bad = append(bad, strings.Replace(metadata, "reprise1:", "reprise2:", 1))
		for i := range len(metadata) - 1 { // the last character has bits to spare
			bad = append(bad, metadata[:i], metadata[:i]+string(metadata[i]^1)+metadata[i+1:])
		}
	}
	for _, metadata := range bad {
		if got := Decode(100, metadata); !isZero(got) {
			t.Errorf("%q gave %+v", metadata, got)
		}
	}
}

func TestStuckIsCut(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("€", 5000)
	if got := Decode(0, Encode(0, Progress{Stuck: long})).Stuck; got != long[:198] {
		t.Errorf("got %q", got)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(int64(100), "\x02\x02\x02\x02\x02\x02\x01x\x00\x01\x05\x02\x01")
	f.Add(int64(math.MaxInt64-3), "\x00\x00\x00\x00\x00\x00\x00\x01\xaa\x01")
	f.Fuzz(func(t *testing.T, offset int64, body string) {
		done := Decode(offset, wrap(offset, body)).Done
		end := offset - 1
		for _, r := range done {
			if r.From <= end || r.To <= r.From {
				t.Fatalf("got %v at offset %d", done, offset)
			}
			end = r.To
		}
		wantStartOf(t, done, roundTrip(t, offset, done))
	})
}
