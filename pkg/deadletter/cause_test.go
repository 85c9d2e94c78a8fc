package deadletter

import (
	"strings"
	"testing"
)

func TestPatterns(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "",
		"order 1001 not found.": "order * not found.",
		"order-1042: balance -12.50 is below 1,000":             "*: balance * is below *",
		"id=deadbeef-face-4bad-beef-abcdefabcdef":               "id=*",
		"commit deadbeef failed":                                "commit * failed",
		"dial tcp 10.0.0.7:5432: i/o timeout after 1.5s":        "dial tcp *: i/o timeout after *",
		`no customer "cus_NffrFeUfNVxHib" for ana@example.org`:  `no customer "*" for *`,
		"GET /orders/77/items at 2026-03-01T14:30:00+01:00":     "GET /orders/*/items at *",
		"unknown items [3, 14, 15]":                             "unknown items [*]",
		"INSUFFICIENT_FUNDS in user_account: bad-request, café": "INSUFFICIENT_FUNDS in user_account: bad-request, café",
		strings.Repeat("no ", 200):                              strings.Repeat("no ", 100),
	} {
		if got := string(appendPattern(nil, text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("order -1, 2:3 é")
	f.Fuzz(func(t *testing.T, text string) {
		if got := appendPattern(nil, text); len(got) > maxPattern || strings.ContainsAny(string(got), "0123456789") {
			t.Errorf("got %q", got)
		}
	})
}
