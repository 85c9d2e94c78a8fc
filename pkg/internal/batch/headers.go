package batch

import (
	"encoding/binary"
	"iter"
)

// Headers is a record's headers as they are on the wire, parsed only when asked for.
// The zero value is empty.
type Headers struct {
	Count int
	Bytes []byte // Count pairs of a key and a value, each after its length
}

// All yields each key and value in order, without allocating. A null value is
// nil and an empty one is not. It stops at a pair that is malformed.
func (h Headers) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		rest := h.Bytes
		for range h.Count {
			key, value, size := firstPair(rest)
			if size == 0 || !yield(key, value) {
				return
			}
			rest = rest[size:]
		}
	}
}

// Add appends a copy of one header. A nil value is null.
func (h *Headers) Add(key string, value []byte) {
	h.Bytes = append(binary.AppendVarint(h.Bytes, int64(len(key))), key...)
	h.Bytes = appendField(h.Bytes, value)
	h.Count++
}

// AddString is [Headers.Add] for a value that is text, and so never null.
func (h *Headers) AddString(key, value string) {
	h.Bytes = append(binary.AppendVarint(h.Bytes, int64(len(key))), key...)
	h.Bytes = append(binary.AppendVarint(h.Bytes, int64(len(value))), value...)
	h.Count++
}

// AddAll appends a copy of each header of from whose key passes keep, byte for byte.
func (h *Headers) AddAll(from Headers, keep func(key []byte) bool) {
	rest := from.Bytes
	for range from.Count {
		key, _, size := firstPair(rest)
		if size == 0 {
			return
		}
		if keep(key) {
			h.Bytes = append(h.Bytes, rest[:size]...)
			h.Count++
		}
		rest = rest[size:]
	}
}

func (h Headers) wellFormed() bool {
	rest := h.Bytes
	for range h.Count {
		_, _, size := firstPair(rest)
		if size == 0 {
			return false
		}
		rest = rest[size:]
	}
	return len(rest) == 0
}

// firstPair parses the header that b starts with. Its size is 0 if it is malformed.
func firstPair(b []byte) (key, value []byte, size int) {
	// Nearly all keys and values are under 64 bytes, so that each length is one even byte.
	if len(b) > 0 && b[0]&0x81 == 0 {
		if keyEnd := 1 + int(b[0]>>1); keyEnd < len(b) && b[keyEnd]&0x81 == 0 {
			if end := keyEnd + 1 + int(b[keyEnd]>>1); end <= len(b) {
				return b[1:keyEnd:keyEnd], b[keyEnd+1 : end : end], end
			}
		}
	}
	keyLen, keyAt := varint(b, 0)
	keyEnd := skip(b, keyAt, keyLen)
	valueLen, valueAt := varint(b, keyEnd)
	end := skip(b, valueAt, valueLen)
	if end > len(b) || keyLen < 0 {
		return nil, nil, 0
	}
	if valueLen >= 0 {
		value = b[valueAt:end:end]
	}
	return b[keyAt:keyEnd:keyEnd], value, end
}
