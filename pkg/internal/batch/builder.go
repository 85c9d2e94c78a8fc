package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/segmentio/kafka-go/compress"
)

// Builder encodes records straight into one batch, in a buffer that it reuses.
// The zero value is an empty batch.
type Builder struct {
	buf               []byte // room for the batch's header, then the records
	count             int
	baseTime, maxTime int64
}

// Len returns the number of records added.
func (b *Builder) Len() int { return b.count }

// Size returns the size of the finished batch, uncompressed, as a broker counts it.
func (b *Builder) Size() int { return max(len(b.buf), atRecords) }

// SizeWith returns what Size would be after adding r.
func (b *Builder) SizeWith(r Record) int {
	length := b.length(&r)
	return b.Size() + varintSize(int64(length)) + length
}

// length returns the size of r as the next record, without its length prefix.
func (b *Builder) length(r *Record) int {
	var timeDelta int64
	if b.count > 0 {
		timeDelta = r.Time - b.baseTime
	}
	return 1 + varintSize(timeDelta) + varintSize(int64(b.count)) + bodySize(r)
}

// Add copies r into the batch. Its Offset and LogAppendTime are ignored: they are the broker's to set.
func (b *Builder) Add(r Record) {
	if b.count == 0 {
		b.buf = append(b.buf[:0], make([]byte, atRecords)...)
		b.baseTime, b.maxTime = r.Time, r.Time
	}
	buf := binary.AppendVarint(b.buf, int64(b.length(&r)))
	buf = append(buf, 0) // attributes
	buf = binary.AppendVarint(buf, r.Time-b.baseTime)
	buf = binary.AppendVarint(buf, int64(b.count))
	b.buf = AppendBody(buf, r)
	b.maxTime = max(b.maxTime, r.Time)
	b.count++
}

// Reset empties the batch and keeps its buffer. Nothing may still be reading
// what Finish returned, as a request may after its context has ended.
func (b *Builder) Reset() { *b = Builder{buf: b.buf[:0]} }

// Finish returns the batch, with offsets from 0 and no producer ID. [Decode] reads it back.
//
// The builder keeps its records, so Finish may be called again with another
// codec. With [compress.None] the result is the builder's own buffer, valid
// until the next Add or Reset; with any other codec it is newly allocated.
func (b *Builder) Finish(codec compress.Compression) ([]byte, error) {
	if codec != compress.None && codec.Codec() == nil {
		return nil, fmt.Errorf("unknown compression codec %d", codec)
	}
	return b.FinishWith(codec.Codec())
}

// FinishWith is [Builder.Finish] for a codec with settings of its own, such as a higher level. Nil means none.
func (b *Builder) FinishWith(codec compress.Codec) ([]byte, error) {
	if b.count == 0 {
		return nil, errors.New("a record batch needs at least one record")
	}
	f, attributes := frame(b.buf), uint16(compress.None)
	if codec != nil {
		attributes = uint16(codec.Code())
		var err error
		if f, err = compressed(b.buf[atRecords:], codec); err != nil {
			return nil, err
		}
	}
	if len(f) > math.MaxInt32 {
		return nil, fmt.Errorf("a record batch of %d bytes is more than Kafka can carry", len(f))
	}

	be := binary.BigEndian
	be.PutUint32(f[atLength:], uint32(len(f)-atLeaderEpoch))
	be.PutUint32(f[atLeaderEpoch:], math.MaxUint32) // all ones is -1: none
	f[atMagic] = magic
	be.PutUint16(f[atAttributes:], attributes)
	be.PutUint32(f[atLastOffsetDelta:], uint32(b.count-1))
	be.PutUint64(f[atBaseTime:], uint64(b.baseTime))
	be.PutUint64(f[atMaxTime:], uint64(b.maxTime))
	be.PutUint64(f[atProducerID:], math.MaxUint64)
	be.PutUint16(f[atProducerEpoch:], math.MaxUint16)
	be.PutUint32(f[atBaseSequence:], math.MaxUint32)
	be.PutUint32(f[atCount:], uint32(b.count))
	be.PutUint32(f[atCRC:], f.checksum())
	return f, nil
}

// compressed returns a blank batch header followed by records, compressed.
func compressed(records []byte, codec compress.Codec) (frame, error) {
	out := bytes.NewBuffer(make([]byte, atRecords, atRecords+len(records)/4))
	w := codec.NewWriter(out)
	_, err := w.Write(records)
	if err = errors.Join(err, w.Close()); err != nil {
		return nil, fmt.Errorf("compress a record batch with %s: %w", codec.Name(), err)
	}
	return out.Bytes(), nil
}
