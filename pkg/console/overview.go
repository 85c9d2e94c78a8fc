package console

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/xhit/go-str2duration/v2"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/pkg/status"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	routesAtOnce = 16
	// A retry counts as waiting until its call has ended and is committed, so it is shown as late only after this.
	lateAfter = 10 * time.Second
	// expiryWarning is how long before retention may delete a backlog the overview starts to say so.
	expiryWarning  = 72 * time.Hour
	shownPositions = 8
)

type overviewView struct {
	At       time.Time
	Routes   []routeView
	Troubled []routeView // those with a problem, or that could not be read
}

func (v *overviewView) page() (string, string) {
	if len(v.Troubled) > 0 {
		return "overview", plural(len(v.Troubled), "route") + " to look at"
	}
	return "overview", "Routes"
}

type routeView struct {
	Index   int
	Route   *route
	Failure *failure
	Report  status.Report
	Health  health
	Chain   []stageView // the main topic, the hold topic and the tiers
	Ends    []stageView // the dead-letter topics
}

// health is a word for a route, and its color: good, warn, bad or "".
type health struct{ Word, Tone string }

type stageView struct {
	status.Stage
	Role     string
	URL      string        // its records; "" if they cannot be listed
	Late     time.Duration // 0 unless past lateAfter
	Due      bool          // its next retry is due, but not late
	Expiring bool
	Tone     string
}

func (c *Console) overview(_ http.ResponseWriter, r *http.Request, _ *route) (view, error) {
	v := &overviewView{At: time.Now(), Routes: make([]routeView, len(c.routes))}
	var all errgroup.Group
	all.SetLimit(routesAtOnce)
	for i, rt := range c.routes {
		all.Go(func() error {
			report, err := rt.read(r.Context(), v.At.Add(patience))
			v.Routes[i] = newRouteView(i, rt, report, err)
			return err
		})
	}
	err := all.Wait()
	v.Troubled = slices.DeleteFunc(slices.Clone(v.Routes), func(r routeView) bool { return r.Health.Tone != "bad" })
	return v, err
}

// read lets all who ask at the same time share one reading, which does not end when one of them leaves.
func (rt *route) read(ctx context.Context, deadline time.Time) (status.Report, error) {
	shared, err, _ := rt.readings.Do("", func() (any, error) {
		ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer cancel()
		return rt.reader.Read(ctx)
	})
	report, _ := shared.(status.Report)
	return report, err
}

func newRouteView(index int, rt *route, report status.Report, err error) routeView {
	v := routeView{Index: index, Route: rt, Report: report}
	if err != nil {
		v.Failure, v.Health = explain(err), health{"Unknown", "bad"}
		return v
	}
	v.Health = healthOf(report)
	for _, stage := range report.Stages {
		switch s := newStageView(rt, stage, report); stage.Kind {
		case topology.DeadLetter:
			v.Ends = append(v.Ends, s)
		case topology.Hold:
			v.Chain = slices.Insert(v.Chain, 1, s)
		default:
			v.Chain = append(v.Chain, s)
		}
	}
	return v
}

func healthOf(report status.Report) health {
	switch {
	case slices.ContainsFunc(report.Problems, func(p status.Problem) bool { return p.Kind == status.ProblemStuck }):
		return health{"Stuck", "bad"}
	case len(report.Problems) > 0:
		return health{"Needs attention", "bad"}
	case slices.ContainsFunc(report.Stages, func(s status.Stage) bool { return s.Members > 0 || s.MembersUnknown }):
		return health{"Running", "good"}
	}
	return health{"No workers", "warn"}
}

func newStageView(rt *route, stage status.Stage, report status.Report) stageView {
	s := stageView{Stage: stage, Role: "Main", Expiring: !stage.Expires.IsZero() && stage.Expires.Sub(report.At) < expiryWarning}
	records := query{}.With("topic", stage.Topic)
	switch stage.Kind {
	case topology.Retry:
		s.Role, s.URL = "Retry after "+str2duration.String(stage.Delay.Round(time.Millisecond)), records.With("state", deadletter.Waiting.String()).At(rt.Path)
	case topology.Hold:
		s.Role, s.URL = "Held for order", records.With("state", deadletter.Waiting.String()).At(rt.Path)
	case topology.DeadLetter:
		if s.Role, s.URL = "Dead letters", rt.Path; len(rt.DeadLetters) > 0 {
			s.URL = records.At(rt.Path)
		}
		if stage.Backlog == int64(report.DeadLetters.Open) { // The report has one oldest for all of the topics.
			s.Oldest = report.DeadLetters.Oldest
		}
	}
	if stage.Retired {
		s.Role = "Retired"
	}
	if overdue := stage.Overdue(report.At); overdue > lateAfter {
		s.Late = overdue
	} else {
		s.Due = !stage.NextDue.IsZero() && stage.NextDue.Sub(report.At) < time.Second
	}
	switch {
	case slices.ContainsFunc(report.Problems, func(p status.Problem) bool { return p.Topic == stage.Topic }):
		s.Tone = "bad"
	case s.Late > 0 || s.Expiring || stage.Kind == topology.DeadLetter && stage.Backlog > 0:
		s.Tone = "warn"
	case stage.Backlog > 0:
		s.Tone = "busy"
	}
	return s
}

// Places returns the first positions of a problem.
func (routeView) Places(p status.Problem) []deadletter.Position {
	return p.Positions[:min(len(p.Positions), shownPositions)]
}

// IsEnd reports whether the stage is a dead-letter topic.
func (s stageView) IsEnd() bool { return s.Kind == topology.DeadLetter }
