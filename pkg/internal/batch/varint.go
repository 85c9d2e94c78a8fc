package batch

import (
	"encoding/binary"
	"math/bits"
)

// varint reads the zigzag varint at b[at:] and returns the position after it.
// On failure that position is past len(b), where every later read fails too,
// so a run of reads needs only one check. Unlike [binary.Varint], it is inlined.
func varint(b []byte, at int) (v int64, next int) {
	var u uint64
	for shift := uint(0); uint(at) < uint(len(b)); shift += 7 {
		c := uint64(b[at])
		at++
		if c < 0x80 {
			u |= c << (shift % 64) // the remainder spares a check for overshifting
			return int64(u>>1) ^ -int64(u&1), at
		}
		if shift == 63 {
			break
		}
		u |= (c & 0x7f) << (shift % 64)
	}
	return 0, len(b) + 1
}

// skip returns the end of a field that starts at b[at] and has the given
// length, -1 meaning null. It fails as varint does.
func skip(b []byte, at int, length int64) int {
	if length < -1 || length > int64(len(b)-at) {
		return len(b) + 1
	}
	return at + int(max(length, 0))
}

func varintSize(v int64) int {
	zigzag := uint64(v<<1) ^ uint64(v>>63)
	return (bits.Len64(zigzag|1) + 6) / 7
}

// appendField appends b after its length, which is -1 for nil.
func appendField(dst, b []byte) []byte {
	if b == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(b))), b...)
}

func fieldSize(b []byte) int {
	return varintSize(int64(len(b))) + len(b) // -1 and 0 both take one byte
}
