package console

import (
	"html/template"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/xhit/go-str2duration/v2"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

func formatFuncs() template.FuncMap {
	return template.FuncMap{
		"text":      func(limit int, s string) string { return text(limit, []byte(s)) },
		"bytes":     text,
		"number":    func(n int) string { return humanize.Comma(int64(n)) },
		"number64":  humanize.Comma,
		"plural":    plural,
		"size":      func(b []byte) string { return humanize.IBytes(uint64(len(b))) },
		"percent":   percent,
		"duration":  duration,
		"age":       func(t time.Time) string { return duration(time.Since(t).Truncate(time.Second)) },
		"relative":  relative,
		"stamp":     stamp,
		"brief":     func(t time.Time) string { return t.UTC().Format("Jan 2 15:04:05") },
		"rfc3339":   rfc3339,
		"isNull":    func(b []byte) bool { return b == nil },
		"isOpen":    isOpen,
		"isWaiting": func(l deadletter.Letter) bool { return l.State == deadletter.Waiting },
		"anyState":  func() string { return anyState },
	}
}

// text cuts users' bytes short and spells out the characters that could hide or reorder their neighbors.
// The templates escape the result for HTML.
func text(limit int, b []byte) string {
	shown := deadletter.Bytes(b).Show(deadletter.Text, limit)
	if shown.Truncated {
		return shown.Text + "…"
	}
	return shown.Text
}

func plural(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// percent rounds down, so that it says 100 only of the whole.
func percent(part, whole int64) int {
	if whole <= 0 {
		return 0
	}
	return int(100 * float64(part) / float64(whole))
}

// duration keeps the two largest units, as in 1h30m, but no seconds from ten minutes on.
func duration(d time.Duration) string {
	d, precision := max(d, 0), time.Second
	switch {
	case d >= 24*time.Hour:
		return strings.TrimSuffix(humanize.Comma(int64(d.Hours())/24)+"d"+duration(d.Truncate(time.Hour)%(24*time.Hour)), "0s")
	case d >= 10*time.Minute:
		precision = time.Minute
	case d < time.Second:
		precision = time.Millisecond
	}
	return str2duration.String(d.Truncate(precision))
}

func relative(t time.Time) string {
	switch d := time.Since(t).Truncate(time.Second); {
	case d < 0:
		return "in " + duration(-d)
	case d > 0:
		return duration(d) + " ago"
	}
	return "just now"
}

func stamp(t time.Time) string   { return t.UTC().Format(time.DateTime) + " UTC" }
func rfc3339(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// command joins words for a POSIX shell. It returns "" if one of them could not be shown as it is.
func command(words ...string) string {
	for i, word := range words {
		if text(0, []byte(word)) != word || strings.ContainsFunc(word, unicode.IsControl) {
			return ""
		}
		needsQuotes := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.,:/", r)
		}
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
