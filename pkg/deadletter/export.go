package deadletter

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// Export writes the matching records to w as JSON Lines, one Letter a line,
// partition by partition and oldest first, and returns how many it wrote.
// Decoding a line into a Letter gives back key, value and headers exactly.
func (s *Store) Export(ctx context.Context, f Filter, w io.Writer) (int, error) {
	q, err := s.search(ctx, Selection{Filter: f})
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriterSize(w, 1<<16)
	count := 0
	for _, src := range q.sources {
		err := q.scan(ctx, src, src.span, func(b *batch.Block, hits []hit) error {
			for _, h := range hits {
				line, err := encodeLine(newLetter(src, b.Record(h.index), h))
				if err != nil {
					return err
				}
				_, _ = out.Write(line) // Flush reports a failure
				count++
			}
			return out.Flush()
		})
		if err != nil {
			return count, err
		}
	}
	return count, nil
}

// encodeLine returns JSON that grep can search, since <, > and & stay as they are, and that is safe to print.
func encodeLine[T Letter | string](v T) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil || isText(line.Bytes()) {
		return line.Bytes(), err
	}
	var safe []byte
	for _, r := range line.String() {
		if unprintable(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe, nil
}

// Bytes is a key, value or header part. In JSON it is null if nil, a string if
// it is text that is safe to print, and {"base64": "..."} otherwise.
type Bytes []byte

type base64Bytes struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) {
	switch {
	case b == nil:
		return []byte("null"), nil
	case isText(b):
		return encodeLine(string(b))
	default:
		return json.Marshal(base64Bytes{b})
	}
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	if first, _ := utf8.DecodeRune(data); first == '{' {
		var encoded base64Bytes
		err := json.Unmarshal(data, &encoded)
		*b = encoded.Base64
		return err
	}
	var text *string
	err := json.Unmarshal(data, &text)
	*b = nil
	if text != nil {
		*b = append(Bytes{}, *text...)
	}
	return err
}
