package console

import (
	"testing"
	"time"
)

func TestDurationKeepsTwoUnits(t *testing.T) {
	t.Parallel()
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 250 * time.Millisecond: "250ms", 10 * time.Second: "10s", 90 * time.Second: "1m30s",
		time.Hour + time.Second: "1h", 48*time.Hour + time.Minute: "2d", 250 * time.Hour: "10d10h",
	} {
		if got := duration(d); got != want {
			t.Errorf("%v is %q, want %q", d, got, want)
		}
	}
}

func TestCommandQuotesForTheShell(t *testing.T) {
	t.Parallel()
	for word, want := range map[string]string{
		"order-1": "--key order-1", "it's $HOME": `--key 'it'\''s $HOME'`, "": "--key ''", "a\nb": "", "a\u202eb": "", "\xff": "",
	} {
		if got := command("--key", word); got != want {
			t.Errorf("%q gives %q, want %q", word, got, want)
		}
	}
}
