package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/segmentio/kafka-go/compress"
)

// minGrowth is the least by which an output buffer grows, limit permitting.
const minGrowth = 64 << 10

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
	src, ceiling := []byte(f[atRecords:]), len(dst)+limit
	switch f.codec() {
	case compress.None:
		dst = append(dst, src...)
	case compress.Gzip:
		dst, err = x.expandGzip(dst, src, ceiling)
	case compress.Snappy:
		dst, err = expandSnappy(dst, src, ceiling)
	case compress.Lz4:
		dst, err = x.expandLz4(dst, src, ceiling)
	case compress.Zstd:
		dst, err = x.expandZstd(dst, src, ceiling)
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
	return dst, nil
}

func (x *expander) expandGzip(dst, src []byte, ceiling int) ([]byte, error) {
	if x.gzip == nil {
		x.gzip = new(gzip.Reader)
	}
	x.source.Reset(src)
	if err := x.gzip.Reset(&x.source); err != nil {
		return nil, err
	}
	return readAll(dst, x.gzip, ceiling)
}

func (x *expander) expandLz4(dst, src []byte, ceiling int) ([]byte, error) {
	if x.lz4 == nil {
		x.lz4 = lz4.NewReader(nil)
	}
	x.source.Reset(src)
	x.lz4.Reset(&x.source)
	return readAll(dst, x.lz4, ceiling)
}

// expandZstd decodes in one go, and again with more room if that was too little.
// Streaming would allocate whatever window the input asks for.
func (x *expander) expandZstd(dst, src []byte, ceiling int) ([]byte, error) {
	if x.zstd == nil {
		var err error
		if x.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
			return nil, err
		}
	}
	limit, room := ceiling-len(dst), 4*len(src)
	if h := new(zstd.Header); h.Decode(src) == nil && h.HasFCS {
		if h.FrameContentSize > uint64(limit) {
			return nil, ErrTooLarge
		}
		room = int(h.FrameContentSize)
	}
	for {
		dst = grow(dst, min(room, limit), ceiling)
		room = min(cap(dst)-len(dst), limit)
		out, err := x.zstd.DecodeAll(src, dst[len(dst):len(dst):len(dst)+room])
		switch {
		case !errors.Is(err, zstd.ErrDecoderSizeExceeded):
			return append(dst, out...), err // out is in place already, unless the decoder moved it
		case room == limit:
			return nil, ErrTooLarge
		}
		room++
	}
}

// Java frames snappy as the xerial library does: this mark and two version
// numbers, then blocks, each after its length. Other clients send one bare block.
const (
	xerialMark       = "\x82SNAPPY\x00"
	xerialHeaderSize = len(xerialMark) + 8
)

func expandSnappy(dst, src []byte, ceiling int) (_ []byte, err error) {
	if !isXerial(src) {
		return expandSnappyBlock(dst, src, ceiling)
	}
	for len(src) > 0 && err == nil {
		if isXerial(src) {
			src = src[xerialHeaderSize:]
			continue
		}
		if len(src) < 4 || int64(binary.BigEndian.Uint32(src)) > int64(len(src)-4) {
			return nil, io.ErrUnexpectedEOF
		}
		end := 4 + int(binary.BigEndian.Uint32(src))
		dst, err = expandSnappyBlock(dst, src[4:end], ceiling)
		src = src[end:]
	}
	return dst, err
}

func isXerial(src []byte) bool {
	return len(src) >= xerialHeaderSize && string(src[:len(xerialMark)]) == xerialMark
}

func expandSnappyBlock(dst, block []byte, ceiling int) ([]byte, error) {
	size, err := s2.DecodedLen(block)
	if err != nil {
		return nil, err
	}
	if size > ceiling-len(dst) {
		return nil, ErrTooLarge
	}
	dst = grow(dst, size, ceiling)
	end := len(dst) + size
	_, err = s2.Decode(dst[len(dst):end:end], block)
	return dst[:end], err
}

// readAll appends r's bytes to dst, up to a length of ceiling.
func readAll(dst []byte, r io.Reader, ceiling int) ([]byte, error) {
	for {
		dst = grow(dst, 1, ceiling+1) // one byte more tells "at the limit" from "over it"
		n, err := r.Read(dst[len(dst):min(cap(dst), ceiling+1)])
		dst = dst[:len(dst)+n]
		switch {
		case len(dst) > ceiling:
			return nil, ErrTooLarge
		case errors.Is(err, io.EOF):
			return dst, nil
		case err != nil:
			return nil, err
		}
	}
}

// grow makes room for n more bytes by doubling, but never beyond a capacity of ceiling.
func grow(b []byte, n, ceiling int) []byte {
	if n <= cap(b)-len(b) {
		return b
	}
	size := max(len(b)+n, min(max(2*cap(b), minGrowth), ceiling))
	return append(make([]byte, 0, size), b...)
}
