package deadletter

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode"
)

// clue rules out most records in a search for text, several times faster than
// parsing their headers: those whose header bytes lack the text anywhere.
type clue struct {
	text   []byte // folded; empty if it rules out nothing
	rare   int    // the byte of text to look for first; -1 until some headers have been seen
	folded []byte
}

func newClue(text string) clue {
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return clue{}
	}
	return clue{text: fold(nil, []byte(text)), rare: -1}
}

// mayBeIn is never false if headers has the text in any ASCII case.
func (c *clue) mayBeIn(headers []byte) bool {
	if len(c.text) == 0 {
		return true
	}
	if len(headers) < len(c.text) {
		return false
	}
	c.folded = fold(c.folded, headers)
	if c.rare < 0 {
		c.rare = 0
		for i := range c.text {
			if bytes.Count(c.folded, c.text[i:i+1]) < bytes.Count(c.folded, c.text[c.rare:c.rare+1]) {
				c.rare = i
			}
		}
	}
	for rest, tries := c.folded, 0; len(rest) >= len(c.text); tries++ {
		i := bytes.IndexByte(rest[c.rare:], c.text[c.rare])
		if i < 0 {
			return false
		}
		if tries == 32 { // not so rare here
			return bytes.Contains(rest, c.text)
		}
		if bytes.HasPrefix(rest[i:], c.text) {
			return true
		}
		rest = rest[i+1:]
	}
	return false
}

// fold overwrites dst with src, with the bit set in each byte that makes an ASCII letter small.
func fold(dst, src []byte) []byte {
	dst = append(dst[:0], src...)
	rest := dst
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)|0x2020202020202020)
	}
	for i := range rest {
		rest[i] |= 0x20
	}
	return dst
}
