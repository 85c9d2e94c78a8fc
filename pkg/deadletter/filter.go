package deadletter

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
)

// Filter picks the records that meet all of its conditions. The zero value is every open dead letter.
type Filter struct {
	State    State     // any of these; 0 means Open
	Since    time.Time // written at or after
	Until    time.Time // written before
	Key      string    // the whole key
	Contains string    // part of the value
	Error    string    // part of the error's text or type, in any case
	Reason   string    // the whole reason, in any case
	Cause    string    // a Cause.ID from a Summary
	ID       string    // a Letter.ID: one message over all its replays
	Topic    string    // only this one of the route's topics
}

func (f Filter) validate() error {
	if !f.Since.IsZero() && !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return invalid("since (%s) is not before until (%s), so nothing can match", f.Since.Format(time.RFC3339), f.Until.Format(time.RFC3339))
	}
	if _, ok := parseCauseID(f.Cause); !ok && f.Cause != "" {
		return invalid("%q is not a cause: use one of the ten-character IDs in a summary", f.Cause)
	}
	return nil
}

// ParseTime reads a Since or Until as people type it: an age such as 90m, 2h or
// 7d, a date, or a date and time. One without a zone is in now's location.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if age, err := str2duration.ParseDuration(text); err == nil && age > 0 {
		return now.Add(-age), nil
	}
	stamp := strings.ToUpper(strings.Replace(text, " ", "T", 1))
	for _, clock := range []string{"", "T15:04", "T15:04:05"} {
		for _, zone := range []string{"", "Z07:00", " Z07:00", " Z0700", " UTC"} {
			in := now.Location()
			if zone == " UTC" {
				in = time.UTC
			}
			if t, err := time.ParseInLocation(time.DateOnly+clock+zone, stamp, in); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, invalid("%q is not a time: write an age such as 90m, 2h or 7d, a date such as 2026-03-01, or 2026-03-01T14:30:00Z", text)
}

// matcher applies a Filter, other than its State and Topic. It has buffers, so each reader needs its own.
type matcher struct {
	Filter
	value, errorText, lower []byte
	clue                    clue
	cause                   uint64
	causes                  causeFinder
}

func newMatcher(f Filter) *matcher {
	cause, _ := parseCauseID(f.Cause) // checked when the search began
	return &matcher{Filter: f, cause: cause, value: []byte(f.Contains), errorText: appendLower(nil, f.Error), clue: newClue(cmp.Or(f.Error, f.Reason))}
}

// matchRecord checks the conditions that need no parsing of headers.
func (m *matcher) matchRecord(b *batch.Block, i int) bool {
	return (m.Since.IsZero() || !time.UnixMilli(b.Time(i)).Before(m.Since)) &&
		(m.Until.IsZero() || time.UnixMilli(b.Time(i)).Before(m.Until)) &&
		(m.Key == "" || string(b.Key(i)) == m.Key) &&
		(m.Contains == "" || bytes.Contains(b.Value(i), m.value)) &&
		m.clue.mayBeIn(b.Headers(i).Bytes)
}

func (m *matcher) matchHeaders(src *source, b *batch.Block, i int) bool {
	if m.Error == "" && m.Reason == "" && m.Cause == "" && m.ID == "" {
		return true
	}
	e := envelope.Read(b.Headers(i))
	return (m.Reason == "" || strings.EqualFold(e.Reason, m.Reason)) &&
		(m.Error == "" || m.mentions(e.Error) || m.mentions(e.ErrorType)) &&
		(m.Cause == "" || m.causes.hash(e.ErrorType, e.Error) == m.cause) &&
		(m.ID == "" || originOf(src, b.Record(i), &e).ID() == m.ID)
}

func (m *matcher) mentions(text string) bool {
	m.lower = appendLower(m.lower[:0], text)
	return bytes.Contains(m.lower, m.errorText)
}

// appendLower is strings.ToLower that does not allocate for ASCII.
func appendLower(dst []byte, text string) []byte {
	start := len(dst)
	dst = append(dst, text...)
	for i, c := range dst[start:] {
		if c >= 0x80 {
			return append(dst[:start], strings.ToLower(text)...)
		}
		if 'A' <= c && c <= 'Z' {
			dst[start+i] = c + 'a' - 'A'
		}
	}
	return dst
}
