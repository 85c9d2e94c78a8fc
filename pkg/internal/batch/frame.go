package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/segmentio/kafka-go/compress"
)

// Where the fields of a batch start: https://kafka.apache.org/documentation/#recordbatch
const (
	atBaseOffset      = 0
	atLength          = 8 // counts the bytes from atLeaderEpoch on
	atLeaderEpoch     = 12
	atMagic           = 16
	atCRC             = 17 // covers the bytes from atAttributes on
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTime        = 27
	atMaxTime         = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atBaseSequence    = 53
	atCount           = 57
	atRecords         = 61
)

// The bits of a batch's attributes.
const (
	attrCodec         = 0x07
	attrLogAppendTime = 0x08
	attrTransactional = 0x10
	attrControl       = 0x20
)

const (
	magic         = 2
	minRecordSize = 7 // length, attributes, time, offset, key, value, header count
)

// frame is the bytes of one whole batch.
type frame []byte

func (f frame) int32(at int) int32 { return int32(binary.BigEndian.Uint32(f[at:])) }
func (f frame) int64(at int) int64 { return int64(binary.BigEndian.Uint64(f[at:])) }

func (f frame) attributes() uint16          { return binary.BigEndian.Uint16(f[atAttributes:]) }
func (f frame) has(attr uint16) bool        { return f.attributes()&attr != 0 }
func (f frame) codec() compress.Compression { return compress.Compression(f.attributes() & attrCodec) }
func (f frame) count() int                  { return int(f.int32(atCount)) }
func (f frame) base() int64                 { return f.int64(atBaseOffset) }

// end returns the offset after the batch, which compaction may have left well beyond its last record.
func (f frame) end() int64 { return f.base() + int64(f.int32(atLastOffsetDelta)) + 1 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (f frame) checksum() uint32 { return crc32.Checksum(f[atAttributes:], castagnoli) }

// frameSize returns the full size of the batch that data starts with, or 0 if
// data is too short to tell.
func frameSize(data []byte) (int, error) {
	if len(data) < atLeaderEpoch {
		return 0, nil
	}
	if len(data) > atMagic && data[atMagic] != magic {
		return 0, formatError(data[atMagic])
	}
	length := frame(data).int32(atLength)
	switch {
	case length >= atRecords-atLeaderEpoch && length <= math.MaxInt32-atLeaderEpoch:
		return atLeaderEpoch + int(length), nil
	case length > 0 && len(data) <= atMagic:
		return 0, nil // perhaps an older format, whose messages can be this short
	default:
		return 0, fmt.Errorf("impossible length %d", length)
	}
}

func formatError(version byte) error {
	if version < magic {
		return fmt.Errorf("it has message format v%d, from before Kafka 0.11, and only v2 can be read: "+
			"copy these records to a new topic, or move the group's offset past them", version)
	}
	return fmt.Errorf("unknown message format v%d: only v2 can be read", version)
}

// verify checks f's checksum and header. Earlier batches reached up to offset floor.
func (f frame) verify(floor int64) error {
	switch {
	case f.checksum() != uint32(f.int32(atCRC)):
		return errors.New("its checksum does not match: it was damaged on the broker's disk or on the way")
	case f.base() < floor || f.end() <= f.base():
		return fmt.Errorf("impossible offsets %d to %d, where %d or later was expected", f.base(), f.end()-1, floor)
	case f.count() < 0 || int64(f.count()) > f.end()-f.base():
		return fmt.Errorf("impossible count of %d records in %d offsets", f.count(), f.end()-f.base())
	}
	return nil
}

// appendEntries indexes those of f's records whose offset is from or later.
// The records are buf[at:], expanded, and index has room for them all.
func (f frame) appendEntries(index []entry, buf []byte, at int, from int64) ([]entry, error) {
	base, lastDelta := f.base(), int64(f.int32(atLastOffsetDelta))
	baseTime, timeMask, flags := f.int64(atBaseTime), int64(-1), uint8(0)
	if f.has(attrLogAppendTime) { // the broker's time stands for every record's own
		baseTime, timeMask, flags = f.int64(atMaxTime), 0, brokerTime
	}

	n, previous := len(index), int64(-1)
	index = index[:n+f.count()]
	for i := range f.count() {
		length, start := varint(buf, at)
		at = skip(buf, start, length)
		if at > len(buf) {
			return nil, fmt.Errorf("record %d of %d runs past the end of the batch", i+1, f.count())
		}
		record := buf[:at]
		timeDelta, next := varint(record, start+1) // past the record's attributes, which are unused
		delta, next := varint(record, next)

		e := &index[n]
		e.offset, e.time, e.flags = base+delta, baseTime+(timeDelta&timeMask), flags
		if !e.locate(record, next) {
			return nil, fmt.Errorf("the fields of record %d of %d do not add up to its length", i+1, f.count())
		}
		if delta <= previous || delta > lastDelta {
			return nil, fmt.Errorf("record %d of %d has offset %d, which is out of order", i+1, f.count(), e.offset)
		}
		previous = delta
		if e.offset >= from {
			n++
		}
	}
	if at != len(buf) {
		return nil, fmt.Errorf("%d bytes are left over after its %d records", len(buf)-at, f.count())
	}
	return index[:n], nil
}
