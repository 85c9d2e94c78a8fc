package deadletter

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reprise-kafka/reprise/pkg/internal/clip"
)

// Format is a way to show a key or value.
type Format string

// The formats. Auto is JSON if the bytes are JSON, else Text if they are text, else Hex.
const (
	Auto Format = ""
	JSON Format = "json"
	Text Format = "text"
	Hex  Format = "hex"
)

// Shown is bytes made fit for a person to read.
type Shown struct {
	Text      string // has no control characters but newline and tab; not escaped for HTML
	Format    Format // the one used: never Auto, and JSON only if the bytes are JSON
	Truncated bool
}

// Show renders at most limit bytes of b; 0 means all of them.
func (b Bytes) Show(f Format, limit int) Shown {
	if f != Text && f != Hex {
		switch {
		case utf8.Valid(b) && json.Valid(b):
			f = JSON
		case isText(b):
			f = Text
		default:
			f = Hex
		}
	}
	if f == JSON {
		b = indent(b)
	}
	truncated := limit > 0 && len(b) > limit
	if truncated {
		if f != Hex {
			limit = len(clip.Text(string(b[:limit+1]), limit))
		}
		b = b[:limit]
	}
	if f == Hex {
		return Shown{strings.TrimSuffix(hex.Dump(b), "\n"), f, truncated}
	}
	return Shown{escape(bytes.ReplaceAll(b, []byte("\r\n"), []byte("\n"))), f, truncated}
}

// indent leaves JSON as it is where indenting could cost far more memory than the value itself.
func indent(b []byte) []byte {
	const maxGrowth = 16 << 20
	depth, growth, quoted := 0, 0, false
	for i := 0; i < len(b); i++ {
		switch c := b[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
			growth += 4 * depth
		case c == '}' || c == ']':
			depth--
		case c == ',':
			growth += 2 * depth
		}
	}
	var out bytes.Buffer
	if growth > maxGrowth || json.Indent(&out, b, "", "  ") != nil {
		return b
	}
	return bytes.TrimSpace(out.Bytes())
}

// unprintable reports whether r can move a terminal's cursor or reorder the text around it.
func unprintable(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r))
}

func isText(b []byte) bool {
	return utf8.Valid(b) && !bytes.ContainsFunc(b, func(r rune) bool { return r != '\r' && unprintable(r) })
}

// escape spells out unprintable characters and invalid UTF-8 as Go does.
func escape(b []byte) string {
	var out strings.Builder
	for len(b) > 0 {
		r, n := utf8.DecodeRune(b)
		if unprintable(r) || r == utf8.RuneError && n == 1 {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(string(b[:n])), `"`))
		} else {
			out.Write(b[:n])
		}
		b = b[n:]
	}
	return out.String()
}
