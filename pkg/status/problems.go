package status

import (
	"slices"
	"strings"
	"time"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	overdueAfter = time.Minute
	behindAfter  = 5 * time.Minute
)

// problemsOf gives each partition at most one reason for not moving, and joins the partitions that share one.
func problemsOf(s survey, stage Stage, now time.Time) []Problem {
	switch {
	case stage.Partitions == 0 && s.Retired:
		return nil
	case stage.Partitions == 0:
		return []Problem{missing(s)}
	case s.Kind == topology.Hold && stage.Backlog > 0 && !s.alive():
		return []Problem{{
			Kind: ProblemUnread, Topic: s.Topic, Since: stage.Oldest,
			Cause: "records are held for strict order, and no reprise worker reads " + s.Group + "'s main topic",
			Fix:   "start one; it releases them whatever its order",
		}}
	}

	var each []Problem
	for _, h := range s.heads {
		note := func(p Problem, offset int64) {
			p.Topic, p.Positions = s.Topic, []deadletter.Position{{Topic: s.Topic, Partition: h.ID, Offset: offset}}
			each = append(each, p)
		}
		if p, ok := stoppage(s, h, now); ok {
			note(p, h.offset())
		}
		if h.Expired > 0 && s.Kind != topology.DeadLetter {
			note(Problem{
				Kind: ProblemExpired, Cause: "retention has deleted offsets that group " + s.Group + " had not finished",
				Fix: "lengthen the topic's retention, and recover those records from their source",
			}, h.From-h.Expired)
		}
	}
	return join(each)
}

func missing(s survey) Problem {
	p := Problem{Kind: ProblemMissing, Topic: s.Topic, Cause: "the topic does not exist", Fix: "run reprise apply, or start a worker"}
	if s.Kind == topology.Main {
		p.Fix = "check the topic's name and the brokers, or create it"
	}
	return p
}

// stoppage believes a commit's metadata only while a worker is alive to withdraw it.
func stoppage(s survey, h head, now time.Time) (Problem, bool) {
	switch {
	case h.Stuck != "" && s.ours():
		cause, fix := splitStuck(h.Stuck)
		return Problem{Kind: ProblemStuck, Since: atMillis(h.StuckSince), Cause: cause, Fix: fix}, true
	case s.Kind == topology.DeadLetter || h.backlog() == 0:
	case s.Kind == topology.Retry && h.seen == 0 && !h.found: // so far, all have been other groups' records
	case !s.alive():
		return Problem{Kind: ProblemUnread, Since: h.oldest, Cause: "records wait, and no member of group " + s.Group + " reads them", Fix: startFix(s)}, true
	case !h.due.IsZero() && now.Sub(h.due) > overdueAfter:
		return Problem{Kind: ProblemOverdue, Since: h.due, Cause: "retries are past their due time, though the group has members", Fix: slowFix}, true
	case s.Kind == topology.Main && !h.oldest.IsZero() && now.Sub(h.oldest) > behindAfter:
		return Problem{Kind: ProblemBehind, Since: h.oldest, Cause: "records stamped over five minutes ago are unfinished", Fix: slowFix}, true
	}
	return Problem{}, false
}

const slowFix = "if the offset moves, add workers or concurrency; if not, look for it in the workers' logs, and check that they are not paused"

func startFix(s survey) string {
	switch {
	case s.Retired:
		return "start or restart a reprise worker that runs the retry stages; it also reads topics that have left the route"
	case s.Kind == topology.Retry:
		return "start a worker that runs the retry stages"
	}
	return "start a worker that runs the main stage"
}

// splitStuck takes apart a worker's "fix (cause)", whose end may have been cut off.
func splitStuck(text string) (cause, fix string) {
	fix, cause, ok := strings.Cut(text, " (")
	if !ok {
		return "the worker's log gives the cause", text
	}
	if whole, closed := strings.CutSuffix(cause, ")"); closed {
		return whole, fix
	}
	return cause + "...", fix
}

// join merges problems that differ only in their place and time. The oldest come first.
func join(each []Problem) []Problem {
	slices.SortStableFunc(each, func(a, b Problem) int {
		if a.Since.IsZero() || b.Since.IsZero() {
			return b.Since.Compare(a.Since) // those without a time go last
		}
		return a.Since.Compare(b.Since)
	})
	var joined []Problem
	places := map[[2]string]int{}
	for _, p := range each {
		text := [2]string{p.Cause, p.Fix}
		if i, ok := places[text]; ok {
			joined[i].Positions = append(joined[i].Positions, p.Positions...)
		} else {
			places[text], joined = len(joined), append(joined, p)
		}
	}
	return joined
}
