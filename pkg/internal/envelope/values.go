package envelope

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Any few bytes are some number, so a value in the wrong encoding (decimal
// text, seconds, little-endian) can be told only by being out of range.
const (
	minTime  = 1 << 39            // June 1987: above any count of seconds, and any text of five bytes
	maxTime  = 10_000_000_000_000 // the year 2286: below any count of microseconds, and any longer text
	maxCount = 1<<24 - 1          // below any text of four bytes, and any small little-endian number
)

// signed reads 1 to 8 bytes of big-endian two's complement.
func signed(b []byte) int64 {
	n := int64(int8(b[0]))
	for _, c := range b[1:] {
		n = n<<8 | int64(c)
	}
	return n
}

// readInt reads an integer of exactly size bytes, unless it is really decimal text.
func readInt(b []byte, size int) (n int64, ok bool) {
	if len(b) != size || !slices.ContainsFunc(b, func(c byte) bool { return c < '0' || c > '9' }) {
		return 0, false
	}
	return signed(b), true
}

// readTime reads a Java BigInteger or an int64, and returns 0 unless it is a believable time.
func readTime(b []byte) int64 {
	if len(b) == 0 || len(b) > 8 {
		return 0
	}
	if t := signed(b); minTime <= t && t < maxTime {
		return t
	}
	return 0
}

// readCount reads an int32, or the single unsigned byte that Spring once wrote. It returns 0 for anything else.
func readCount(b []byte) int {
	if n, ok := readInt(b, 1); ok {
		return int(uint8(n))
	}
	if n, ok := readInt(b, 4); ok && 0 < n && n <= maxCount {
		return int(n)
	}
	return 0
}

// isTopicName reports whether Kafka allows name, which makes it safe in an ID.
func isTopicName(name []byte) bool {
	for _, c := range name {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '.', c == '_', c == '-':
		default:
			return false
		}
	}
	return 0 < len(name) && len(name) <= 249
}

// number is scratch space for encoding one integer at a time.
type number [8]byte

// fixed returns n in size big-endian bytes.
func (s *number) fixed(n int64, size int) []byte {
	binary.BigEndian.PutUint64(s[:], uint64(n))
	return s[8-size:]
}

// shortest returns n as Java's BigInteger.toByteArray does.
func (s *number) shortest(n int64) []byte {
	return s.fixed(n, bits.Len64(uint64(n^n>>63))/8+1)
}

func (s *number) count(n int) []byte { return s.fixed(int64(min(n, maxCount)), 4) }
