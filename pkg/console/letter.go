package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

// A page shows this much of a record. The downloads have all of it.
const (
	shownValue   = 32 << 10
	shownHeaders = 100
)

type letterView struct {
	deadletter.Letter
	Route      *route
	Shown      deadletter.Shown
	Formats    []link
	Own, All   headers
	TraceID    string
	History    string // address of all records with this ID
	CanResolve bool
	Command    string
}

type headers struct {
	Shown []deadletter.Header
	Count int
}

func (v *letterView) page() (string, string) { return "letter", "Message " + v.Route.Short(v.Position) }

// Only is the address of the preview of a verb on this record, in the state that the page shows.
func (v *letterView) Only(verb string) string {
	return query{}.With("at", v.Position.String()).With("state", v.State.String()).At(v.Route.Path + "/" + verb)
}

func letterAt(r *http.Request, rt *route) (deadletter.Letter, error) {
	p, err := deadletter.ParsePosition(r.PathValue("position"))
	if err != nil {
		return deadletter.Letter{}, err
	}
	return rt.store.Get(r.Context(), p)
}

func (c *Console) showLetter(_ http.ResponseWriter, r *http.Request, rt *route) (view, error) {
	l, err := letterAt(r, rt)
	if err != nil {
		return nil, err
	}
	own := l.UserHeaders()
	v := &letterView{
		Letter: l, Route: rt, Shown: l.Value.Show(deadletter.Format(r.URL.Query().Get("format")), shownValue),
		Own: firstHeaders(own), All: firstHeaders(l.Headers), TraceID: traceID(own),
		History:    query{}.With("id", l.ID).With("state", anyState).At(rt.Path),
		CanResolve: c.cfg.Writable && l.State != deadletter.Waiting,
		Command:    rt.command("show", rt.Short(l.Position)),
	}
	for _, label := range []string{"JSON", "Text", "Hex"} {
		if format := deadletter.Format(strings.ToLower(label)); format != deadletter.JSON || json.Valid(l.Value) {
			v.Formats = append(v.Formats, link{label, "?format=" + string(format) + "#value", format == v.Shown.Format})
		}
	}
	return v, nil
}

func firstHeaders(all []deadletter.Header) headers {
	return headers{all[:min(len(all), shownHeaders)], len(all)}
}

func traceID(all []deadletter.Header) string {
	for _, h := range all {
		if parts := strings.SplitN(string(h.Value), "-", 3); string(h.Key) == "traceparent" && len(parts) == 3 && len(parts[1]) == 32 {
			return parts[1]
		}
	}
	return ""
}

// download sends a record's value byte for byte, or the whole record as one line of an export.
func download(w http.ResponseWriter, r *http.Request, rt *route) (view, error) {
	l, err := letterAt(r, rt)
	if err != nil {
		return nil, err
	}
	data, file := []byte(l.Value), r.PathValue("file")
	switch file {
	case "value.bin":
	case "record.json":
		if data, err = json.Marshal(l); err != nil {
			return nil, err
		}
	default:
		return nil, notFound("A record has the downloads value.bin and record.json.")
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s-%d-%d-%s"`, l.Topic, l.Partition, l.Offset, file))
	_, _ = w.Write(data) // It fails only if the browser has gone.
	return nil, nil
}
