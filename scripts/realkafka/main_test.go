package main

import (
	"strings"
	"testing"
)

func TestTestArgs(t *testing.T) {
	for user, want := range map[string]string{
		"":                          "test -count=1 -tags=realkafka ./...",
		"-race -run TestA/b":        "test -count=1 -tags=realkafka ./... -race -run TestA/b",
		"-tags services ./topology": "test -count=1 -tags=realkafka,services ./topology",
		"-v --tags=a,b":             "test -count=1 -tags=realkafka,a,b ./... -v",
	} {
		if got := strings.Join(testArgs(strings.Fields(user)), " "); got != want {
			t.Errorf("%q gives %q, want %q", user, got, want)
		}
	}
}
