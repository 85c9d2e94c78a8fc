// Package clip shortens text to a number of bytes.
package clip

import "unicode/utf8"

// Text returns the start of s, at most limit bytes long, without splitting a character.
func Text(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for end := limit; end >= 0 && end > limit-utf8.UTFMax; end-- {
		if utf8.RuneStart(s[end]) {
			return s[:end]
		}
	}
	return s[:limit] // not UTF-8 here
}
