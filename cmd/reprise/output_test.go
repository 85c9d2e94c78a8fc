package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestPrintable(t *testing.T) {
	t.Parallel()
	for in, want := range map[string]string{
		`plain "naïve" 注文 \ �`: `plain "naïve" 注文 \ �`,
		"\x1b[2Jcleared":       `\x1b[2Jcleared`,
		"a\tb\r\nc":            `a\tb\r\nc`,
		"\u009b\u202e\xff":     `\u009b\u202e\xff`,
	} {
		if got := printable(in); got != want {
			t.Errorf("printable(%q) = %s, want %s", in, got, want)
		}
	}
	if got := printableLines("a\x07\n\tb"); got != "a\\a\n    b" {
		t.Errorf("printableLines gave %q", got)
	}
}

func TestJSONIsSafeOnATerminalAndLosesNothing(t *testing.T) {
	t.Parallel()
	const text = "<é> \x1b\x7f\u009b\u202e\U000e0041"
	var out strings.Builder
	if err := writeJSON(&out, text); err != nil {
		t.Fatal(err)
	}
	var back string
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != text {
		t.Errorf("read back %q, %v", back, err)
	}
	if printableLines(out.String()) != out.String() {
		t.Errorf("%q holds a control character", out.String())
	}
}
