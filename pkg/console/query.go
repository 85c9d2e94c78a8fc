package console

import (
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

// condition is one filter in a URL. Its name is also that of the flag of `reprise dlt`.
type condition struct{ Name, Label string }

func conditions() []condition {
	return []condition{
		{"key", "Key"}, {"error", "Error has"}, {"contains", "Value has"}, {"since", "Since"}, {"until", "Until"},
		{"reason", "Reason"}, {"topic", "Topic"}, {"cause", "Cause"}, {"id", "Message"},
	}
}

// query is a filter as it was typed: the state and the conditions that are not empty.
type query url.Values

func queryOf(form url.Values) query {
	q := query{}.With("state", form.Get("state"))
	for _, c := range conditions() {
		q = q.With(c.Name, form.Get(c.Name))
	}
	return q
}

func (q query) Get(name string) string { return url.Values(q).Get(name) }

// With returns a copy in which name has this value, or is absent if that is "".
func (q query) With(name, value string) query {
	q = maps.Clone(q)
	if delete(q, name); value != "" {
		q[name] = []string{value}
	}
	return q
}

// At returns the address of the page at path under this query.
func (q query) At(path string) string {
	if len(q) == 0 {
		return path
	}
	return path + "?" + url.Values(q).Encode()
}

// Conditions returns those that are set.
func (q query) Conditions() []condition {
	return slices.DeleteFunc(conditions(), func(c condition) bool { return q.Get(c.Name) == "" })
}

func (q query) filter(now time.Time) (deadletter.Filter, error) {
	f := deadletter.Filter{
		State: deadletter.Open, Key: q.Get("key"), Contains: q.Get("contains"), Error: q.Get("error"),
		Reason: q.Get("reason"), Cause: q.Get("cause"), ID: q.Get("id"), Topic: q.Get("topic"),
	}
	var err error
	if state := q.Get("state"); state != "" {
		err = f.State.UnmarshalText([]byte(state))
	}
	if since := q.Get("since"); since != "" && err == nil {
		f.Since, err = deadletter.ParseTime(since, now.UTC())
	}
	if until := q.Get("until"); until != "" && err == nil {
		f.Until, err = deadletter.ParseTime(until, now.UTC())
	}
	return f, err
}

// pinned replaces ages such as 2h with the times that they meant in f, so that what was previewed is what is done.
func (q query) pinned(f deadletter.Filter) query {
	for name, t := range map[string]time.Time{"since": f.Since, "until": f.Until} {
		if !t.IsZero() {
			q = q.With(name, rfc3339(t))
		}
	}
	return q
}

// flags returns the query for `reprise dlt`, which reads a time without a zone as local time: pin it first.
func (q query) flags() (words []string) {
	for _, name := range slices.Sorted(maps.Keys(q)) {
		words = append(words, "--"+name, q.Get(name))
	}
	return words
}
