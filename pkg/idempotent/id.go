package idempotent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// ErrNoID is the cause of the permanent error that a message without an ID gets.
var ErrNoID = errors.New("idempotent: the message has no ID")

// IDFunc returns the ID of a message's event: any bytes, of any length,
// compared exactly. An empty ID dead-letters the message with [ErrNoID]. An
// error counts as if the handler had returned it.
type IDFunc func(*retry.Message) (string, error)

func messageID(m *retry.Message) (string, error) { return m.ID(), nil }

// Header reads the ID from the header with exactly this name.
func Header(name string) IDFunc {
	return func(m *retry.Message) (string, error) {
		id := m.Header(name)
		if len(id) == 0 {
			return "", noID("header %q is missing or empty", name)
		}
		return string(id), nil
	}
}

// JSONField reads the ID from a string or a number in a JSON value. Give one
// name for each level: JSONField("meta", "id"). A number is taken digit for
// digit, so large ones stay distinct, and 7 is the same ID as "7".
func JSONField(name string, nested ...string) IDFunc {
	path := slices.Concat([]string{name}, nested)
	return func(m *retry.Message) (string, error) {
		value := json.RawMessage(m.Value)
		for _, name := range path {
			var object map[string]json.RawMessage
			if json.Unmarshal(value, &object) != nil {
				return "", noID("field %q should be in a JSON object, and this is not one", name)
			}
			if value = object[name]; value == nil {
				return "", noID("JSON field %q is missing", name)
			}
		}
		id := scalar(value)
		if id == "" {
			return "", noID("JSON field %q is empty, or is neither a string nor a number", strings.Join(path, "."))
		}
		return id, nil
	}
}

// scalar returns the text of a valid JSON string or number, else "".
func scalar(value json.RawMessage) string {
	if c := value[0]; c == '-' || '0' <= c && c <= '9' {
		return string(value)
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		return ""
	}
	if strings.ContainsRune(text, utf8.RuneError) {
		// Decoding turns every invalid sequence into this one rune, which would
		// merge distinct IDs. No decoded string starts with 0xff.
		return "\xff" + string(value)
	}
	return text
}

func noID(format string, args ...any) error {
	return retry.Permanent(fmt.Errorf("%w: %s", ErrNoID, fmt.Sprintf(format, args...)))
}
