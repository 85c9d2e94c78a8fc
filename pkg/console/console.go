// Package console is a web console for routes: what is waiting or stuck, and dead letters to inspect, replay and
// dismiss. Its pages are rendered on the server, and load nothing from elsewhere.
//
// By default it is read-only and answers only its own machine. It reads the brokers, so it needs no worker to be alive.
package console

import (
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprise-kafka/reprise/pkg/status"
	"github.com/reprise-kafka/reprise/topology"
)

// Config says what a console shows, and to whom.
type Config struct {
	Cluster topology.Cluster
	// Routes are shown in this order; at least one. For a retry.Config, take the route from its Topology method.
	Routes []topology.Route
	// Prefix is the path that the console is mounted under, such as /admin/reprise. "" means the root.
	Prefix string
	// Writable allows replaying and dismissing. False means read-only.
	Writable bool
	// Authenticate admits requests. Nil admits only those from loopback that carry no proxy's forwarding header.
	Authenticate Authenticator
	// AllowHosts are the DNS names that the console answers to, besides localhost and IP addresses. They need Authenticate.
	AllowHosts []string
	// By is the name in the audit trail when Authenticate gives none. "" means "console".
	By string
}

// Console is an [http.Handler]. Whoever it admits can read every dead letter and waiting retry of its routes.
type Console struct {
	cfg       Config
	routes    []*route
	templates map[string]*template.Template
	handler   http.Handler
	jobs      jobs
	glance    time.Duration
}

// New checks cfg and does no I/O. Close the Console when done.
func New(cfg Config) (*Console, error) {
	cfg.Prefix = strings.TrimSuffix(cfg.Prefix, "/")
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	templates, err := parseTemplates(cfg.Prefix)
	if err != nil {
		return nil, err
	}
	c := &Console{cfg: cfg, templates: templates, glance: glance}
	for _, r := range cfg.Routes {
		reader, err := status.New(cfg.Cluster, r)
		if err != nil {
			c.Close()
			return nil, err
		}
		c.routes = append(c.routes, &route{
			Route: r, Path: cfg.Prefix + "/letters/" + r.Topic + "/" + url.PathEscape(r.Group), reader: reader, store: reader.DeadLetters(),
		})
	}
	c.handler = c.Guard(c.pages())
	return c, nil
}

func (cfg Config) validate() error {
	var problems []error
	if len(cfg.Routes) == 0 {
		problems = append(problems, errors.New("the console needs at least one route"))
	}
	for i, r := range cfg.Routes {
		if slices.ContainsFunc(cfg.Routes[:i], func(o topology.Route) bool { return o.Topic == r.Topic && o.Group == r.Group }) {
			problems = append(problems, fmt.Errorf("the route %s (group %s) is listed twice", r.Topic, r.Group))
		}
	}
	if p := cfg.Prefix; p != "" && (path.Clean(p) != p || !regexp.MustCompile(`^(/[\w.~-]+)+$`).MatchString(p)) {
		problems = append(problems, fmt.Errorf("the prefix %q must be a plain path, such as /admin/reprise", p))
	}
	for _, host := range cfg.AllowHosts {
		if !regexp.MustCompile(`^[\w.-]+(:\d+)?$`).MatchString(host) {
			problems = append(problems, fmt.Errorf("the host %q must be a name alone, such as reprise.example.com", host))
		}
	}
	if len(cfg.AllowHosts) > 0 && cfg.Authenticate == nil {
		problems = append(problems, errors.New("a console that answers to other host names needs authentication"))
	}
	return errors.Join(problems...)
}

func (c *Console) pages() http.Handler {
	const letters = "/letters/{topic}/{group}"
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{name}", serveAsset)
	for pattern, f := range map[string]pageFunc{
		"GET /{$}":                                 c.overview,
		"GET " + letters:                           c.listLetters,
		"GET " + letters + "/at/{position}":        c.showLetter,
		"GET " + letters + "/at/{position}/{file}": download,
		"GET " + letters + "/replay":               c.ifWritable(replay().preview),
		"GET " + letters + "/dismiss":              c.ifWritable(dismiss().preview),
		"POST " + letters + "/replay":              c.ifWritable(c.confirm(replay())),
		"POST " + letters + "/dismiss":             c.ifWritable(c.confirm(dismiss())),
		"GET " + letters + "/jobs/{id}":            c.jobs.serve,
		"POST " + letters + "/jobs/{id}":           c.ifWritable(c.jobs.serve),
		"GET /": func(http.ResponseWriter, *http.Request, *route) (view, error) {
			return nil, notFound("The console has no page at this address.")
		},
	} {
		mux.Handle(pattern, c.page(f))
	}

	// A proxy or router in front may have taken the prefix off already.
	stripped := http.StripPrefix(c.cfg.Prefix, mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == c.cfg.Prefix:
			http.Redirect(w, r, c.cfg.Prefix+"/", http.StatusFound)
		case strings.HasPrefix(r.URL.Path, c.cfg.Prefix+"/"):
			stripped.ServeHTTP(w, r)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// ServeHTTP implements [http.Handler].
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.handler.ServeHTTP(w, r) }

// Readers returns the routes' status readers, so that metrics can share their caches. They close with the Console.
func (c *Console) Readers() []*status.Reader {
	readers := make([]*status.Reader, len(c.routes))
	for i, rt := range c.routes {
		readers[i] = rt.reader
	}
	return readers
}

// Close stops running replays, waits while they mark what they have sent, and releases the connections.
func (c *Console) Close() {
	c.jobs.close()
	for _, rt := range c.routes {
		rt.reader.Close()
	}
}
