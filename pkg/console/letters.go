package console

import (
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

const (
	// A list searches for glance before it shows what it has, or for thorough if asked to.
	glance   = 700 * time.Millisecond
	thorough = 30 * time.Second

	shownCauses = 6
	anyState    = "all,waiting"
)

// table is rows of records.
type table struct {
	Route      *route
	Letters    []deadletter.Letter
	Selectable bool
}

// Table lets a view that embeds a table pass it to the template of that name.
func (t table) Table() table { return t }

type link struct {
	Label, URL string
	Current    bool
}

type lettersView struct {
	table
	Heading  string
	Query    query
	Tabs     []link
	Failure  *failure
	Summary  deadletter.Summary
	Chart    *chart
	Causes   []cause // the most frequent
	Rare     []cause // the rest
	Page     deadletter.Page
	Next     string // address of the next page
	Paged    bool   // this is not the first page
	Thorough bool
	OnlyOpen bool
	Command  string
}

type cause struct {
	deadletter.Cause
	URL   string // "" if it cannot be filtered for
	Share int    // percent
}

func (v *lettersView) page() (string, string) { return "letters", v.Heading + " of " + v.Route.Topic }

// With is the address of this list's first page, with one parameter changed.
func (v *lettersView) With(name, value string) string {
	return v.Query.With(name, value).At(v.Route.Path)
}

// In is the address of this list in another state. It drops the topic, which may hold no records of that kind.
func (v *lettersView) In(state string) string {
	return v.Query.With("topic", "").With("state", state).At(v.Route.Path)
}

// AllMatching is the address of the preview of a verb on all that the filter matches.
func (v *lettersView) AllMatching(verb string) string {
	return v.Query.With("all", "1").At(v.Route.Path + "/" + verb)
}

// Count is how many match. The summary and the page are separate searches, and either may have got further.
func (v *lettersView) Count() int { return max(v.Summary.Count, len(v.Letters)) }

// Reasons are the choices of the filter: ours, and the one in the URL.
func (v *lettersView) Reasons() []string {
	reasons := []string{"exhausted", "permanent", "gave-up", "delay-too-long"}
	if chosen := v.Query.Get("reason"); chosen != "" && !slices.Contains(reasons, chosen) {
		return append(reasons, chosen)
	}
	return reasons
}

func (c *Console) listLetters(_ http.ResponseWriter, r *http.Request, rt *route) (view, error) {
	form := r.URL.Query()
	v := &lettersView{table: table{Route: rt}, Query: queryOf(form), Paged: form.Get("cursor") != "", Thorough: form.Has("thorough")}
	f, err := v.Query.filter(time.Now())
	v.Heading = headingOf(f.State)
	for _, tab := range [][2]string{{"Open", ""}, {"Replayed", "replayed"}, {"Dismissed", "dismissed"}, {"Waiting", "waiting"}, {"All", anyState}} {
		state, _ := query{}.With("state", tab[1]).filter(time.Time{})
		v.Tabs = append(v.Tabs, link{tab[0], v.In(tab[1]), state.State == f.State})
	}
	if err == nil {
		err = v.search(r.Context(), f, form.Get("cursor"), c.glance)
	}
	if err != nil {
		v.Failure = explain(err)
		return v, err
	}

	v.OnlyOpen = f.State == deadletter.Open
	v.Selectable = c.cfg.Writable && slices.ContainsFunc(v.Letters, isOpen)
	v.Command = rt.command("list", v.Query.pinned(f).flags()...)
	v.Chart = newChart(v.Summary.Histogram, v.Query, rt.Path)
	for i, found := range v.Summary.Causes {
		row := cause{Cause: found, Share: percent(int64(found.Count), int64(v.Summary.Count))}
		if found.ID != "" {
			row.URL = v.With("cause", found.ID)
		}
		if i < shownCauses {
			v.Causes = append(v.Causes, row)
		} else {
			v.Rare = append(v.Rare, row)
		}
	}
	return v, nil
}

func (v *lettersView) search(ctx context.Context, f deadletter.Filter, cursor string, budget time.Duration) error {
	next := v.Query
	if v.Thorough {
		budget, next = thorough, next.With("thorough", "1")
	}
	list := func(budget time.Duration) (err error) {
		v.Page, err = v.Route.store.List(ctx, deadletter.Query{Filter: f, Cursor: cursor, Budget: budget})
		return err
	}
	var both errgroup.Group
	both.Go(func() error { return list(budget) })
	both.Go(func() (err error) {
		v.Summary, err = v.Route.store.Summary(ctx, f, budget)
		return err
	})
	err := both.Wait()
	if err == nil && v.Page.Partial && !v.Summary.Partial {
		err = list(0) // The summary has shown that reading everything is quick, and the list must agree with it.
	}
	if err != nil {
		return err
	}
	if v.Letters = v.Page.Letters; v.Page.Next != "" {
		v.Next = next.With("cursor", v.Page.Next).At(v.Route.Path)
	}
	return nil
}

func headingOf(state deadletter.State) string {
	switch {
	case state == deadletter.Waiting:
		return "Waiting retries"
	case state&deadletter.Waiting != 0:
		return "Dead letters and retries"
	}
	return "Dead letters"
}

func isOpen(l deadletter.Letter) bool { return l.State == deadletter.Open }
