package telemetry

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// restartAfter is how long a call may ignore its context before the process asks to be restarted. It is long enough
// for the network's own timeouts to end a call that only waits for a dead peer.
const restartAfter = 5 * time.Minute

// health is the body of /healthz and /readyz, which differ only in their status.
type health struct {
	Live   bool          `json:"live"`
	Ready  bool          `json:"ready"`
	Routes []routeHealth `json:"routes"`
}

type routeHealth struct {
	Topic    string     `json:"topic"`
	Group    string     `json:"group"`
	Ready    bool       `json:"ready"`
	Flow     retry.Flow `json:"flow"`
	Problems []problem  `json:"problems"`
}

type problem struct {
	Kind      retry.ProblemKind `json:"kind"`
	Topic     string            `json:"topic"`
	Partition int               `json:"partition"`
	Offset    int64             `json:"offset"`
	Since     time.Time         `json:"since"`
	Cause     string            `json:"cause"`
	Fix       string            `json:"fix"`
}

func judge(all []retry.Stats, now time.Time) health {
	h := health{Live: true, Ready: true, Routes: []routeHealth{}}
	for _, s := range byRoute(all) {
		route := routeHealth{Topic: s.Topic, Group: s.Group, Flow: s.Flow, Problems: []problem{}}
		// The dependency may be reached through this very pod, so taking the pod out of service could keep it down.
		route.Ready = s.Ready && !slices.ContainsFunc(s.Problems, func(p retry.Problem) bool { return p.Kind != retry.ProblemDependency })
		for _, p := range s.Problems {
			route.Problems = append(route.Problems, problem(p))
			if p.Kind == retry.ProblemHandler && s.Flow != retry.Holding && now.Sub(p.Since) >= restartAfter {
				h.Live = false
			}
		}
		h.Ready = h.Ready && route.Ready
		h.Routes = append(h.Routes, route)
	}
	return h
}

func probe(stats func() []retry.Stats, passes func(health) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		h := judge(stats(), time.Now())
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if !passes(h) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		body := json.NewEncoder(w)
		body.SetIndent("", "  ")
		_ = body.Encode(h) // it fails only if the caller has gone
	}
}
