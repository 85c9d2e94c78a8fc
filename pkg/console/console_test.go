package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/console"
)

func TestNewNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*console.Config){
		"at least one route":   func(c *console.Config) { c.Routes = nil },
		"listed twice":         func(c *console.Config) { c.Routes = append(c.Routes, c.Routes[0]) },
		`"admin" must be`:      func(c *console.Config) { c.Prefix = "admin" },
		`"/a/../b" must be`:    func(c *console.Config) { c.Prefix = "/a/../b" },
		"a name alone":         func(c *console.Config) { c.AllowHosts = []string{"https://ops.test"} },
		"needs authentication": func(c *console.Config) { c.AllowHosts = []string{"ops.test"} },
		"Group":                func(c *console.Config) { c.Routes[0].Group = "" },
	} {
		cfg := unreachable(t)
		change(&cfg)
		if _, err := console.New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestEveryLinkWorksUnderAPrefix(t *testing.T) {
	const prefix = "/admin/reprise"
	f := newFixture(t, func(c *console.Config) { c.Prefix = prefix })
	f.fill(2)
	stripping := f.site
	stripping.Server = httptest.NewServer(http.StripPrefix(prefix, f.console))
	defer stripping.Close()

	for _, s := range []site{f.site, stripping} {
		for _, path := range []string{prefix + "/", f.list, f.list + "/at/0:1", f.list + "/replay?all=1"} {
			p := s.get(path).says(http.StatusOK)
			for _, element := range p.doc.Find("[href], [src]").EachIter() {
				to := must(p.url.Parse(element.AttrOr("href", element.AttrOr("src", ""))))
				if to.Host != p.url.Host || !strings.HasPrefix(to.Path, prefix+"/") {
					t.Fatalf("%s leads to %s", path, to)
				}
				s.get(to.RequestURI()).says(http.StatusOK)
			}
		}
	}
	f.get(prefix).says(http.StatusOK, "Routes")
	f.get(f.list + "/dismiss?all=1").submit().ends("Dismissed 2 dead letters")
	f.get(prefix+"/nowhere").says(http.StatusNotFound, "no page at this address")
	f.get(prefix+"/letters/other/group").says(http.StatusNotFound, `No route has the topic "other"`)
}

func TestAnUnreachableBrokerIsAnErrorOnEveryPage(t *testing.T) {
	t.Parallel()
	cfg := unreachable(t)
	cfg.Writable = true
	s, list := serve(t, cfg), listOf(cfg.Routes[0])
	for _, path := range []string{"/", list, list + "?state=waiting", list + "/at/0:0", list + "/replay?all=1"} {
		s.get(path).says(http.StatusBadGateway, "Kafka could not be read").has(".stage, .letters, .empty h2")
	}
}
