// Package progress encodes what a commit's metadata says about its partition.
//
// Metadata is safe to lose: without it, finished records beyond the committed
// offset run again. docs/formats.md specifies the format.
package progress

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/reprise-kafka/reprise/pkg/internal/clip"
)

// All of Done is stored if it meets either limit. Otherwise its tail may be cut.
const (
	// MaxSpan is how far beyond the committed offset Done may end, in any number of ranges.
	MaxSpan = 20_000
	// MaxOpen is how many ranges Done may have, ending up to 500 million offsets beyond the committed one.
	MaxOpen = 400
)

const (
	prefix       = "reprise1:" // the digit is the format's version
	maxMetadata  = 4096        // the broker's default offset.metadata.max.bytes
	maxStuck     = 200
	numberCount  = 8
	checksumSize = 4
	maxBody      = (maxMetadata-len(prefix))*3/4 - checksumSize
)

// Range is the offsets from From up to, but not including, To.
type Range struct{ From, To int64 }

// Progress is a partition's state beyond its committed offset. Times are in milliseconds since the Unix epoch.
type Progress struct {
	// Done is the finished offsets beyond the committed one, sorted and disjoint.
	Done []Range
	// Stuck says why the partition is not moving. It is cut to 200 bytes.
	Stuck      string
	StuckSince int64
	// FirstPartitions is the main topic's partition count when a group that starts at the latest offset first ran.
	FirstPartitions int
	// Cluster and Topic are checksums of the IDs of the cluster and the topic to which the offset belongs.
	Cluster, Topic uint32

	// The rest is for strict order only.

	// Partitions is the main topic's partition count under which the held keys were read.
	Partitions               int
	BlockedKeys, HeldRecords int
	BlockedSince             int64
}

// Encode returns the metadata to commit with offset: ASCII, at most 4,096
// bytes, and empty if there is nothing to say. Ranges that touch are joined.
func Encode(offset int64, p Progress) string {
	done := tidy(offset, p.Done)
	numbers := [numberCount]int64{
		p.StuckSince, int64(p.Partitions), int64(p.BlockedKeys), int64(p.HeldRecords), p.BlockedSince, int64(p.FirstPartitions),
		int64(p.Cluster), int64(p.Topic),
	}
	if len(done) == 0 && p.Stuck == "" && numbers == [numberCount]int64{} {
		return ""
	}

	var body []byte
	for _, n := range numbers {
		body = binary.AppendVarint(body, n)
	}
	stuck := clip.Text(p.Stuck, maxStuck)
	body = append(binary.AppendUvarint(body, uint64(len(stuck))), stuck...)
	body = appendDone(body, offset, done, maxBody-len(body))
	body = binary.BigEndian.AppendUint32(body, checksum(offset, body))
	return prefix + base64.RawStdEncoding.EncodeToString(body)
}

// Decode returns what [Encode] stored. It returns the zero value for metadata
// that is foreign, damaged or of a newer version, or that was written for
// another offset, as when a tool moves a group and keeps its metadata.
func Decode(offset int64, metadata string) Progress {
	body := unwrap(offset, metadata)

	var numbers [numberCount]int64
	for i := range numbers {
		n, size := binary.Varint(body)
		if size <= 0 {
			return Progress{}
		}
		numbers[i], body = n, body[size:]
	}
	length, size := binary.Uvarint(body)
	if size <= 0 || length > uint64(len(body)-size) {
		return Progress{}
	}
	stuck, body := body[size:][:length], body[size:][length:]
	done, ok := parseDone(offset, body)
	if !ok {
		return Progress{}
	}
	return Progress{
		Done: done, Stuck: string(stuck), StuckSince: numbers[0], FirstPartitions: int(numbers[5]),
		Partitions: int(numbers[1]), BlockedKeys: int(numbers[2]), HeldRecords: int(numbers[3]), BlockedSince: numbers[4],
		Cluster: uint32(numbers[6]), Topic: uint32(numbers[7]),
	}
}

// unwrap returns the body of metadata, or nil unless it is ours, intact and for this offset.
func unwrap(offset int64, metadata string) []byte {
	text, ours := strings.CutPrefix(metadata, prefix)
	if !ours || len(metadata) > maxMetadata {
		return nil
	}
	raw, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil || len(raw) < checksumSize {
		return nil
	}
	body, sum := raw[:len(raw)-checksumSize], raw[len(raw)-checksumSize:]
	if binary.BigEndian.Uint32(sum) != checksum(offset, body) {
		return nil
	}
	return body
}

// checksum covers the offset too, which ties the metadata to its commit.
func checksum(offset int64, body []byte) uint32 {
	sum := crc32.ChecksumIEEE(binary.BigEndian.AppendUint64(nil, uint64(offset)))
	return crc32.Update(sum, crc32.IEEETable, body)
}
