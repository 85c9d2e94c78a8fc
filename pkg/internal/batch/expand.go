package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/segmentio/kafka-go/compress"
)

// expander decompresses batches, keeping each codec's state for the next one.
// It uses the codecs directly because kafka-go's readers allocate whatever the
// input claims to need. The zero value is ready.
type expander struct {
	source bytes.Reader
	gzip   *gzip.Reader
	lz4    *lz4.Reader
	zstd   *zstd.Decoder
}

// expand appends f's records to dst. It gives up as soon as they pass limit bytes.
func (x *expander) expand(dst []byte, f frame, limit int) ([]byte, error) {
	var err error
	src, out := []byte(f[atRecords:]), output{buf: dst, start: len(dst), limit: limit}
	switch f.codec() {
	case compress.None:
		return append(dst, src...), nil
	case compress.Gzip:
		err = x.expandGzip(&out, src)
	case compress.Snappy:
		err = expandSnappy(&out, src)
	case compress.Lz4:
		err = x.expandLz4(&out, src)
	case compress.Zstd:
		err = x.expandZstd(&out, src)
	default:
		return nil, fmt.Errorf("unknown compression codec %d", f.codec())
	}
	x.source.Reset(nil) // or the pool would keep the fetch alive

	switch {
	case errors.Is(err, ErrTooLarge):
		return nil, fmt.Errorf("expanded from %s, it is %w", f.codec(), tooLarge(limit))
	case err != nil:
		// Not wrapped: io.ErrUnexpectedEOF would pass for a broken connection.
		return nil, fmt.Errorf("malformed %s data: %s", f.codec(), err.Error())
	}
	return out.buf, nil
}

func (x *expander) expandGzip(out *output, src []byte) error {
	if x.gzip == nil {
		x.gzip = new(gzip.Reader)
	}
	x.source.Reset(src)
	if err := x.gzip.Reset(&x.source); err != nil {
		return err
	}
	return out.readFrom(x.gzip)
}

func (x *expander) expandLz4(out *output, src []byte) error {
	if x.lz4 == nil {
		x.lz4 = lz4.NewReader(nil)
	}
	x.source.Reset(src)
	x.lz4.Reset(&x.source)
	return out.readFrom(x.lz4)
}

const zstdMaxBlock = 128 << 10

// expandZstd decodes in one go, and again with more room if that was too little.
// Streaming would allocate whatever window the input asks for.
func (x *expander) expandZstd(out *output, src []byte) (err error) {
	if x.zstd == nil {
		if x.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
			return err
		}
	}
	size := min(4*len(src), out.limit) // a guess, unless the frame says
	if h := new(zstd.Header); h.Decode(src) == nil && h.HasFCS {
		size = int(min(h.FrameContentSize, math.MaxInt))
	}
	for {
		room, err := out.room(size)
		if err != nil {
			return err
		}
		records, err := x.zstd.DecodeAll(src, room[:0])
		if err == nil {
			out.buf = append(out.buf, records...) // they are in place already, unless the decoder moved them
			return nil
		}
		// The decoder may call a block malformed when it merely does not fit.
		if !errors.Is(err, zstd.ErrDecoderSizeExceeded) && len(room)-len(records) > 2*zstdMaxBlock {
			return err
		}
		size = len(room) + 1
	}
}

// Java frames snappy as the xerial library does: this mark and two version
// numbers, then blocks, each after its length. Other clients send one bare block.
const (
	xerialMark       = "\x82SNAPPY\x00"
	xerialHeaderSize = len(xerialMark) + 8
)

func expandSnappy(out *output, src []byte) error {
	if !isXerial(src) {
		return expandSnappyBlock(out, src)
	}
	for len(src) > 0 {
		if isXerial(src) {
			src = src[xerialHeaderSize:]
			continue
		}
		if len(src) < 4 || int64(binary.BigEndian.Uint32(src)) > int64(len(src)-4) {
			return io.ErrUnexpectedEOF
		}
		end := 4 + int(binary.BigEndian.Uint32(src))
		if err := expandSnappyBlock(out, src[4:end]); err != nil {
			return err
		}
		src = src[end:]
	}
	return nil
}

func isXerial(src []byte) bool {
	return len(src) >= xerialHeaderSize && string(src[:len(xerialMark)]) == xerialMark
}

func expandSnappyBlock(out *output, block []byte) error {
	size, err := s2.DecodedLen(block)
	if err != nil {
		return err
	}
	room, err := out.room(size)
	if err != nil {
		return err
	}
	_, err = s2.Decode(room, block)
	out.advance(size)
	return err
}
