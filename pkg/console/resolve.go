package console

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

const (
	maxEditable = 64 << 10 // the largest value that a form offers to correct
	maxForm     = 1 << 20
)

// verb is a way to resolve dead letters.
type verb struct{ Name, Title, Doing, Done string }

func replay() verb  { return verb{"replay", "Replay", "Replaying", "Replayed"} }
func dismiss() verb { return verb{"dismiss", "Dismiss", "Dismissing", "Dismissed"} }

type previewView struct {
	table
	Verb     verb
	Preview  deadletter.Preview
	Query    query
	Hidden   query // the form's fields that say what to act on
	Again    bool  // resolved ones are included
	Editable bool
	Value    string
	Command  string
}

func (v *previewView) page() (string, string) {
	return "preview", v.Verb.Title + " " + plural(v.Preview.Count, "dead letter")
}

// selectionOf takes positions, or all=1 for all that the filter matches. A filter alone is not enough, so a form
// with no box ticked selects nothing.
func selectionOf(form url.Values) (sel deadletter.Selection, err error) {
	if sel.Filter, err = queryOf(form).filter(time.Now()); err != nil {
		return sel, err
	}
	for _, at := range form["at"] {
		p, err := deadletter.ParsePosition(at)
		if err != nil {
			return sel, err
		}
		sel.Positions = append(sel.Positions, p)
	}
	if sel.All, sel.AsOf = form.Get("all") == "1", form.Get("as_of"); !sel.All && len(sel.Positions) == 0 {
		return sel, badInput("Nothing is selected. Go back and tick at least one dead letter.")
	}
	return sel, nil
}

func (c *Console) ifWritable(f pageFunc) pageFunc {
	if c.cfg.Writable {
		return f
	}
	return func(http.ResponseWriter, *http.Request, *route) (view, error) {
		return nil, &failure{
			code: http.StatusForbidden, Title: "This console is read-only", Cause: "It cannot replay or dismiss.",
			WhatToTry: "Start it with --writable (in Go, Config.Writable), or use reprise dlt.",
		}
	}
}

// preview shows what a verb would act on, with the form that confirms exactly that.
func (v verb) preview(_ http.ResponseWriter, r *http.Request, rt *route) (view, error) {
	form := r.URL.Query()
	sel, err := selectionOf(form)
	if err != nil {
		return nil, err
	}
	found, err := rt.store.Preview(r.Context(), sel)
	if err != nil {
		return nil, err
	}
	p := &previewView{table: table{Route: rt, Letters: found.Sample}, Verb: v, Preview: found, Query: queryOf(form), Again: sel.State != deadletter.Open}
	pinned := p.Query.pinned(sel.Filter)
	p.Hidden = pinned.With("as_of", found.AsOf).With("job", rand.Text())
	args := pinned.flags()
	if sel.All {
		p.Hidden, args = p.Hidden.With("all", "1"), append(args, "--all")
	}
	for _, at := range sel.Positions {
		p.Hidden["at"], args = append(p.Hidden["at"], at.String()), append(args, rt.Short(at))
	}
	p.Command = rt.command(v.Name, args...)
	if v == replay() && len(sel.Positions) == 1 && found.Count == 1 {
		p.Value = string(found.Sample[0].Value)
		p.Editable = len(p.Value) <= maxEditable && text(0, found.Sample[0].Value) == p.Value && !strings.Contains(p.Value, "\r")
	}
	return p, nil
}

// confirm starts the job that a preview described, and leads to its page.
func (c *Console) confirm(v verb) pageFunc {
	return func(w http.ResponseWriter, r *http.Request, rt *route) (view, error) {
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		if err := r.ParseForm(); err != nil {
			return nil, badInput("The form could not be read: %v. It may hold 1 MiB.", err)
		}
		form := r.PostForm
		sel, err := selectionOf(form)
		if err != nil {
			return nil, err
		}
		if sel.AsOf == "" || form.Get("job") == "" {
			return nil, badInput("A change must be confirmed from its preview.")
		}
		o, err := replayOptions(r, rt, sel)
		if err != nil {
			return nil, err
		}
		o.By, o.Note = cmp.Or(userOf(r), c.cfg.By, "console"), strings.TrimSpace(form.Get("note"))
		j := c.jobs.start(jobView{ID: form.Get("job"), Route: rt, Verb: v, By: o.By, Note: o.Note},
			func(ctx context.Context, progress func(deadletter.Result)) (deadletter.Result, error) {
				if o.OnProgress = progress; v == dismiss() {
					return rt.store.Dismiss(ctx, sel, o.Options)
				}
				return rt.store.Replay(ctx, sel, o)
			})
		j.awaitBriefly(r.Context())
		http.Redirect(w, r, j.snapshot().Path(), http.StatusSeeOther)
		return nil, nil
	}
}

func replayOptions(r *http.Request, rt *route, sel deadletter.Selection) (o deadletter.ReplayOptions, err error) {
	if rate := strings.TrimSpace(r.PostForm.Get("rate")); rate != "" {
		if o.Rate, err = strconv.ParseFloat(rate, 64); err != nil {
			return o, badInput("The rate %.40q is not a number. Write records a second, such as 500.", rate)
		}
	}
	if r.PostForm.Has("value") {
		o.Value = []byte(strings.ReplaceAll(r.PostForm.Get("value"), "\r\n", "\n")) // Browsers send every line break as CRLF.
	}
	if err := o.Validate(sel); err != nil || o.Value == nil {
		return o, err
	}
	l, err := rt.store.Get(r.Context(), sel.Positions[0])
	switch {
	case err != nil:
		return o, err
	case bytes.Equal(l.Value, o.Value):
		o.Value = nil
	case json.Valid(l.Value):
		if err := json.Unmarshal(o.Value, new(json.RawMessage)); err != nil {
			return o, badInput("The value was JSON, and your correction is not: %v. Nothing was sent. "+
				"Go back to mend it, or send any bytes with reprise dlt replay --value-file.", err)
		}
	}
	return o, nil
}
