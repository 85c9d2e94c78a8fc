package audit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// reportWithin is how long after a retry topic's deletion a worker must have logged it.
const reportWithin = time.Minute

var expiredLine = regexp.MustCompile(`^(\S+)-(\d+)@(\d+) to (\d+) were deleted before they were read`)

// losses is what the faults destroyed, and what the workers said of it.
type losses struct {
	expired, reported []Span
	deleted           map[int64]bool // by the ID of a record in a deleted topic: whether the deletion was reported
}

func newLosses(e Evidence) losses {
	l := losses{deleted: map[int64]bool{}}
	for _, line := range e.Log {
		if m := expiredLine.FindStringSubmatch(line.Message); m != nil {
			number := func(i int) int64 {
				n, _ := strconv.ParseInt(m[i], 10, 64)
				return n
			}
			l.reported = append(l.reported, Span{Place{m[1], int32(number(2)), number(3)}, number(4) + 1})
		}
	}
	for _, f := range e.Faults {
		l.expired = append(l.expired, f.Expired...)
		if f.Route != e.Route.Topic || f.Deleted == "" {
			continue
		}
		reported := slices.ContainsFunc(e.Log, f.deletionIn)
		for _, id := range f.Destroyed {
			l.deleted[id] = reported
		}
	}
	return l
}

func (f Fault) deletionIn(line Line) bool {
	return line.Time.After(f.Begin) && line.Time.Before(f.End.Add(reportWithin)) &&
		(line.Level == "warn" || line.Level == "error") && strings.Contains(line.Message, f.Deleted) &&
		(strings.Contains(line.Message, "deleted") || strings.Contains(line.Message, "made again"))
}

func covers(spans []Span, p Place) bool {
	return slices.ContainsFunc(spans, func(s Span) bool { return s.holds(p) })
}

// checkFate requires that a record succeeded or is a dead letter, unless its only copy was destroyed.
func (j *judge) checkFate(s *story, l losses) {
	// A failed call leaves the main topic's copy as the only one if a fault kept it from being forwarded.
	onlyInMain := !slices.ContainsFunc(s.calls, func(c Call) bool { return c.From != s.Place || !j.disturbed(c) })
	reported, deleted := l.deleted[s.ID]
	switch {
	case slices.ContainsFunc(s.calls, func(c Call) bool { return c.Result == Succeeded }):
		j.verdict.Succeeded++
	case len(s.letters) > 0:
		j.verdict.DeadLettered++
	case s.Compacted && onlyInMain:
		j.verdict.Compacted++
	case deleted:
		j.verdict.Destroyed++
		if !reported {
			j.violate(Unreported, s.calls, "%s was in a retry topic whose deletion no worker logged", s.Place)
		}
	case onlyInMain && covers(l.expired, s.Place):
		j.verdict.Destroyed++
		if !covers(l.reported, s.Place) {
			j.violate(Unreported, s.calls, "%s expired, and no worker logged its offset", s.Place)
		}
	default:
		j.violate(Lost, s.calls, "%s neither succeeded nor is a dead letter", s.Place)
	}
}
