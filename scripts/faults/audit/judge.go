package audit

import (
	"cmp"
	"fmt"
	"slices"
)

// Check is one of the guarantees.
type Check string

// The checks.
const (
	Lost       Check = "lost"       // a record neither succeeded nor reached the dead-letter topic
	Unreported Check = "unreported" // a fault destroyed a record, and no worker said so
	Early      Check = "early"      // a retry ran before it was due
	Bytes      Check = "bytes"      // a record changed on its way, or was never committed to the topic
	Disorder   Check = "order"      // a record passed one that it had to wait for
	Attempts   Check = "attempts"   // a record had too many attempts, or too few
	Repeat     Check = "repeat"     // a delivery was repeated, and no fault explains it
	Unfinished Check = "unfinished" // work was left after the faults had stopped
)

// Violation is a broken guarantee.
type Violation struct {
	Check Check
	Text  string
	// Calls are those of the records concerned.
	Calls []Call
}

// Verdict is the audit of one route.
type Verdict struct {
	Violations []Violation
	// Each record counts as one of these, unless it is lost.
	Succeeded, DeadLettered, Compacted, Destroyed int
	// Repeats counts the calls that repeated a delivery. Calm counts those that no fault would have excused repeating.
	Calls, Repeats, Calm int
}

// story is all that happened to one record.
type story struct {
	Record
	calls   []Call // by start
	letters []Letter
}

type judge struct {
	Evidence
	verdict Verdict
}

// Judge checks every guarantee.
func Judge(e Evidence) Verdict {
	j := &judge{Evidence: e, verdict: Verdict{Calls: len(e.Calls)}}
	stories, losses := j.stories(), newLosses(e)
	for _, s := range stories {
		j.checkFate(s, losses)
		j.checkBytes(s)
		j.checkAttempts(s)
		j.checkRepeats(s)
	}
	j.checkOrder(stories, losses)
	for _, text := range e.Unfinished {
		j.violate(Unfinished, nil, "%s", text)
	}
	return j.verdict
}

func (j *judge) violate(check Check, calls []Call, format string, args ...any) {
	j.verdict.Violations = append(j.verdict.Violations, Violation{check, fmt.Sprintf(format, args...), calls})
}

// stories sorts the calls and dead letters to their records, and returns those in the order of their offsets.
func (j *judge) stories() []*story {
	stories, byID := make([]*story, len(j.Records)), make(map[int64]*story, len(j.Records))
	for i, r := range j.Records {
		stories[i] = &story{Record: r}
		byID[r.ID] = stories[i]
	}
	slices.SortFunc(stories, func(a, b *story) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, c := range j.Calls {
		if s := byID[c.ID]; s != nil {
			s.calls = append(s.calls, c)
		} else {
			j.violate(Bytes, []Call{c}, "the handler got record %d, which was aborted or never sent", c.ID)
		}
	}
	for _, l := range j.Letters {
		if s := byID[l.ID]; s != nil {
			s.letters = append(s.letters, l)
		} else {
			j.violate(Bytes, nil, "record %d is a dead letter, but was aborted or never sent", l.ID)
		}
	}
	for _, s := range stories {
		slices.SortFunc(s.calls, func(a, b Call) int { return cmp.Compare(a.Start, b.Start) })
	}
	return stories
}

func (j *judge) checkBytes(s *story) {
	for _, c := range s.calls {
		if c.Digest != s.Digest || c.Origin != s.Place {
			j.violate(Bytes, s.calls, "%s reached attempt %d with other bytes or another origin", s.Place, c.Attempt)
		}
	}
	for _, l := range s.letters {
		if l.Digest != s.Digest || l.Origin != s.Place {
			j.violate(Bytes, s.calls, "%s reached the dead-letter topic with other bytes or another origin", s.Place)
		}
	}
}
