package console

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

//go:embed templates static
var files embed.FS

const (
	// patience is how long a page waits for the brokers before it says that they do not answer.
	patience = 8 * time.Second
	// scanPatience is the same for a page that reads whole topics. Replays and dismissals are jobs, with no limit.
	scanPatience = 50 * time.Second
)

// timeLimit tells the pages that read whole topics by their parameters: a thorough search, and a preview of all.
func timeLimit(r *http.Request) time.Duration {
	if form := r.URL.Query(); form.Has("thorough") || form.Has("all") {
		return scanPatience
	}
	return patience
}

// A view is the data of one page.
type view interface {
	// page names the file in templates, and the browser's tab.
	page() (name, title string)
}

// frame is what the layout shows around a view.
type frame struct {
	View     view
	Title    string
	Brokers  string
	User     string
	Writable bool
	Route    *route // nil on a page that is not about one route
	Running  []jobView
}

func parseTemplates(prefix string) (map[string]*template.Template, error) {
	funcs := formatFuncs()
	funcs["home"] = func() string { return prefix + "/" }
	funcs["asset"] = func(name string) string { return prefix + "/static/" + name }
	pages := map[string]*template.Template{}
	for _, name := range []string{"overview", "letters", "letter", "preview", "job", "failure"} {
		t, err := template.New("layout.html").Funcs(funcs).ParseFS(files, "templates/layout.html", "templates/parts.html", "templates/"+name+".html")
		if err != nil {
			return nil, err
		}
		pages[name] = t
	}
	return pages, nil
}

// A pageFunc returns the view to show, or nil if it has answered by itself. A view that comes with an error shows
// that error in its own way. The route is nil unless the path names one.
type pageFunc func(http.ResponseWriter, *http.Request, *route) (view, error)

func (c *Console) page(f pageFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), timeLimit(r))
		defer cancel()
		var v view
		rt, err := c.routeOf(r)
		if err == nil {
			v, err = f(w, r.WithContext(ctx), rt)
		}
		code := http.StatusOK
		if err != nil {
			problem := explain(err)
			if code = problem.code; v == nil {
				v = problem
			}
		}
		if v != nil {
			c.render(w, r, code, v, rt)
		}
	}
}

func (c *Console) render(w http.ResponseWriter, r *http.Request, code int, v view, rt *route) {
	name, title := v.page()
	f := frame{View: v, Title: title, Brokers: strings.Join(c.cfg.Cluster.Brokers, ", "), User: userOf(r), Writable: c.cfg.Writable, Route: rt}
	if name != "job" {
		f.Running = c.jobs.running()
	}
	var out bytes.Buffer
	if err := c.templates[name].Execute(&out, f); err != nil {
		http.Error(w, "The page could not be drawn: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = out.WriteTo(w) // It fails only if the browser has gone.
}

// failure is an error as a page shows it.
type failure struct {
	code                    int
	Title, Cause, WhatToTry string
}

func (f *failure) Error() string          { return f.Cause }
func (f *failure) page() (string, string) { return "failure", f.Title }

func badInput(format string, args ...any) *failure {
	return &failure{code: http.StatusBadRequest, Title: "That cannot be done as asked", Cause: fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) *failure {
	return &failure{code: http.StatusNotFound, Title: "Not found", Cause: fmt.Sprintf(format, args...)}
}

func explain(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	switch {
	case errors.Is(err, deadletter.ErrInvalid):
		return badInput("%v", err)
	case errors.Is(err, deadletter.ErrNotFound):
		return notFound("%v", err)
	case errors.Is(err, context.DeadlineExceeded):
		return &failure{
			code: http.StatusBadGateway, Title: "Kafka could not be read in time", Cause: err.Error(),
			WhatToTry: "Check that the brokers are up. If there is very much to read, narrow the time or use reprise dlt, which has no time limit.",
		}
	}
	return &failure{
		code: http.StatusBadGateway, Title: "Kafka could not be read", Cause: err.Error(),
		WhatToTry: "Nothing is known until it answers. Check that the brokers are up, and the address, TLS and SASL settings.",
	}
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	data, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
}
