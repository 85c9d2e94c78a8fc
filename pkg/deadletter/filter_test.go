package deadletter

import (
	"errors"
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"90m":                       "2026-03-10T09:30:00Z",
		" 7d ":                      "2026-03-03T11:00:00Z",
		"1d12h":                     "2026-03-08T23:00:00Z",
		"2026-03-01":                "2026-02-28T23:00:00Z",
		"2026-03-01 14:30":          "2026-03-01T13:30:00Z",
		"2026-03-01 14:30:05 UTC":   "2026-03-01T14:30:05Z",
		"2026-03-01t14:30:05.25z":   "2026-03-01T14:30:05.25Z",
		"2026-03-01T14:30:00-05:00": "2026-03-01T19:30:00Z",
	} {
		if got, err := ParseTime(text, now); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "5", "-2h", "d", "999999d", "01/02/2026", "yesterday"} {
		if got, err := ParseTime(text, now); !errors.Is(err, ErrInvalid) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
