package httphandler

import (
	"crypto/tls"
	"strings"
	"testing"
)

func TestABadConfigNamesItsFieldAndNoSecret(t *testing.T) {
	t.Parallel()
	header := func(name, value string) Config {
		return Config{URL: "http://ann:hunter2@a", Headers: map[string]string{name: value, "X-Twice": "1"}}
	}
	for _, c := range []struct {
		cfg  Config
		want string
	}{
		{Config{}, "URL: is required"},
		{Config{URL: "localhost:8080/hunter2"}, "must start with http://"},
		{Config{URL: "http://ann:hunter2%zz@a"}, "not a valid address"},
		{Config{URL: "http://hunter2:12#34@a"}, "not a valid address"},
		{Config{URL: "http://hunter2:12/34@a"}, "has an @ after its host"},
		{Config{URL: "http://a:99999"}, "needs a port"},
		{Config{URL: "http://a", ContentType: "json"}, "ContentType: is not a media type"},
		{Config{URL: "http://a", TLS: &tls.Config{}}, "TLS: has no effect"},
		{header("X-Key: hunter2", ""), "Headers: a name holds"},
		{header("X-Key", "hunter2\n"), "Headers.X-Key: holds a line break"},
		{header("x-twice", "2"), "is given twice"},
		{header("reprise-key", "k"), "starts with Reprise-"},
		{header("idempotency-key", "k"), "cannot be configured"},
		{header("Authorization", "hunter2"), "conflicts with the user and password"},
	} {
		_, err := New(c.cfg)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error()+c.cfg.String(), "hunter2") {
			t.Errorf("%s: got %v, want %s", c.cfg.URL, err, c.want)
		}
	}
}
