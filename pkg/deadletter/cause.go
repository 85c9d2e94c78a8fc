package deadletter

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Cause is the records whose errors differ only in IDs and numbers.
type Cause struct {
	ID        string    `json:"id"` // for Filter.Cause; "" for the one that takes all past the first 1,000 causes
	ErrorType string    `json:"error_type,omitempty"`
	Pattern   string    `json:"pattern"` // the error, with * for each ID and number; "" if the records have no error
	Count     int       `json:"count"`
	FirstSeen time.Time `json:"first_seen,omitzero"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
	Example   string    `json:"example"` // the newest one's error
	Newest    Position  `json:"newest"`
}

// maxPattern is where a pattern is cut. Errors that agree this far have the same cause.
const maxPattern = 300

// causeFinder reduces errors to patterns, reusing one buffer.
type causeFinder struct {
	buffer []byte // the error type, a zero byte, then the pattern
}

// hash identifies a cause.
func (f *causeFinder) hash(errorType, text string) uint64 {
	f.buffer = appendPattern(append(append(f.buffer[:0], errorType...), 0), text)
	return xxhash.Sum64(f.buffer) >> 24
}

func causeID(hash uint64) string { return fmt.Sprintf("%010x", hash) }

func parseCauseID(id string) (hash uint64, ok bool) {
	hash, err := strconv.ParseUint(id, 16, 64)
	return hash, err == nil && len(id) == 10
}

func appendPattern(dst []byte, text string) []byte {
	for limit := len(dst) + maxPattern; text != ""; {
		n := wordLength(text)
		switch {
		case n == 0:
			n = 1
			dst = append(dst, text[0])
		case !isVariable(text[:n]):
			dst = append(dst, text[:n]...)
		case len(dst) >= 3 && string(dst[len(dst)-3:]) == "*, ":
			dst = dst[:len(dst)-2] // a list of IDs, however long
		default:
			dst = append(dst, '*')
		}
		if len(dst) >= limit {
			return dst[:limit]
		}
		text = text[n:]
	}
	return dst
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// wordLength measures letters and digits with the punctuation that joins them inside
// an ID, address, number or time. A minus sign counts as part of its number.
func wordLength(text string) int {
	n := 0
	for ; n < len(text); n++ {
		c := text[n]
		if isLetter(c) || isDigit(c) {
			continue
		}
		if n+1 == len(text) {
			break
		}
		next := text[n+1]
		joins := n > 0 && strings.IndexByte("-_.@+", c) >= 0 && (isLetter(next) || isDigit(next))
		inNumber := isDigit(next) && (c == '-' || n > 0 && isDigit(text[n-1]) && (c == ':' || c == ','))
		if !joins && !inNumber {
			break
		}
	}
	return n
}

// isVariable spots numbers, e-mail addresses and IDs, also random ones that happen to have no digit.
func isVariable(word string) bool {
	allHex, capitals, tail := true, 0, 0 // the last two: since the latest underscore
	prefixed := false
	for i := range len(word) {
		c := word[i]
		if isDigit(c) || c == '@' {
			return true
		}
		allHex = allHex && ('a' <= c|0x20 && c|0x20 <= 'f' || c == '-')
		tail++
		if c == '_' {
			prefixed, capitals, tail = true, 0, 0
		} else if 'A' <= c && c <= 'Z' {
			capitals++
		}
	}
	return allHex && len(word) >= 8 || prefixed && tail >= 10 && capitals >= 3 && capitals < tail
}
