package console

import (
	"net/http"
	"slices"

	"golang.org/x/sync/singleflight"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/pkg/status"
	"github.com/reprise-kafka/reprise/topology"
)

// route is a configured route with its place in the console.
type route struct {
	topology.Route
	Path string // of its list of dead letters; its other pages are below that

	reader   *status.Reader
	store    *deadletter.Store
	readings singleflight.Group
}

// routeOf returns nil for a path that names no route.
func (c *Console) routeOf(r *http.Request) (*route, error) {
	topic, group := r.PathValue("topic"), r.PathValue("group")
	if topic == "" {
		return nil, nil
	}
	i := slices.IndexFunc(c.routes, func(rt *route) bool { return rt.Topic == topic && rt.Group == group })
	if i < 0 {
		return nil, notFound("No route has the topic %q and the group %q.", topic, group)
	}
	return c.routes[i], nil
}

// LetterPath is the address of one record's page.
func (rt *route) LetterPath(p deadletter.Position) string { return rt.Path + "/at/" + p.String() }

// Short leaves out the topic where a position needs none.
func (rt *route) Short(p deadletter.Position) string { return rt.store.Short(p) }

// command returns the command line of a `reprise dlt` verb on this route.
func (rt *route) command(verb string, args ...string) string {
	return command(append([]string{"reprise", "dlt", verb, rt.Topic, "--group", rt.Group}, args...)...)
}
