package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"

	"github.com/reprise-kafka/reprise/pkg/status"
	"github.com/reprise-kafka/reprise/topology"
)

// The most that the text shows. JSON has all.
const (
	shownProblems  = 10
	shownPositions = 5
)

func (s clusterStatus) write(w io.Writer) error {
	fmt.Fprintf(w, "Cluster %s, at %s\n", s.Cluster, stamp(time.Now()))
	for _, report := range s.Routes {
		fmt.Fprintf(w, "\n%s (group %s): %s\n\n", report.Topic, printable(report.Group), verdict(report))
		rows := [][]string{{"  STAGE", "DELAY", "MEMBERS", "BACKLOG", "STATE"}}
		for _, stage := range report.Stages {
			rows = append(rows, stageRow(report, stage))
		}
		if err := writeRows(w, rows); err != nil {
			return err
		}
		for _, p := range report.Problems[:min(len(report.Problems), shownProblems)] {
			writeProblem(w, p, report.At)
		}
		if more := len(report.Problems) - shownProblems; more > 0 {
			fmt.Fprintf(w, "\n  and %d more; -o json lists all\n", more)
		}
		if report.DeadLetters.Open > 0 {
			fmt.Fprintf(w, "\n  The oldest open dead letter is %s old. See why: reprise dlt summary %s\n",
				roughly(report.At.Sub(report.DeadLetters.Oldest)), report.Topic)
		}
	}
	return nil
}

func verdict(report status.Report) string {
	switch {
	case len(report.Problems) > 0:
		return plural(len(report.Problems), "problem")
	case slices.ContainsFunc(report.Stages, func(s status.Stage) bool { return s.Partial && s.Kind != topology.DeadLetter }):
		return "nothing is stuck in what has been read so far"
	case !slices.ContainsFunc(report.Stages, func(s status.Stage) bool { return s.Members > 0 || s.MembersUnknown }):
		return "nothing is waiting, and no worker is running"
	}
	return "nothing is stuck"
}

func stageRow(report status.Report, s status.Stage) []string {
	delay, members := "-", strconv.Itoa(s.Members)
	if s.Kind == topology.Retry {
		delay = str2duration.String(s.Delay.Round(time.Millisecond))
	}
	switch {
	case s.Partitions == 0:
		return []string{"  " + s.Topic, delay, "-", "-", "missing"}
	case s.MembersUnknown:
		members = "?"
	case s.Kind == topology.DeadLetter && s.Members == 0:
		members = "-"
	}
	return []string{"  " + s.Topic, delay, members, strconv.FormatInt(s.Backlog, 10), strings.Join(stageNotes(report, s), ", ")}
}

func stageNotes(report status.Report, s status.Stage) (notes []string) {
	now := report.At
	switch {
	case s.Backlog == 0 && !s.Partial:
		notes = append(notes, "clear")
	case s.Kind == topology.DeadLetter:
		notes = append(notes, "open")
	case s.Kind == topology.Hold:
		notes = append(notes, plural(report.BlockedKeys, "blocked key")+", the oldest for "+roughly(now.Sub(s.Oldest)))
		if report.BlockedStale {
			notes = append(notes, "as of the last commit")
		}
	case s.Overdue(now) >= time.Second:
		notes = append(notes, "overdue by "+roughly(s.Overdue(now)))
	case !s.NextDue.IsZero():
		notes = append(notes, "next due in "+roughly(s.NextDue.Sub(now)))
	case !s.Oldest.IsZero():
		notes = append(notes, "the oldest is "+roughly(now.Sub(s.Oldest))+" old")
	}
	if left := s.Expires.Sub(now); !s.Expires.IsZero() && (left < 48*time.Hour || s.Kind == topology.DeadLetter) {
		notes = append(notes, "may expire in "+roughly(left))
	}
	if s.Retired {
		notes = append(notes, "no longer in the route")
	}
	if s.Partial {
		notes = append(notes, "not all read yet (--watch reads on)")
	}
	return notes
}

func writeProblem(w io.Writer, p status.Problem, now time.Time) {
	fmt.Fprintf(w, "\n  ! %s: %s", p.Kind, p.Topic)
	if !p.Since.IsZero() {
		fmt.Fprintf(w, ", since %s (%s)", stamp(p.Since), roughly(now.Sub(p.Since)))
	}
	fmt.Fprintln(w)
	var places []string
	for _, at := range p.Positions[:min(len(p.Positions), shownPositions)] {
		places = append(places, fmt.Sprintf("partition %d offset %d", at.Partition, at.Offset))
	}
	if more := len(p.Positions) - shownPositions; more > 0 {
		places = append(places, fmt.Sprintf("and %d more", more))
	}
	if len(places) > 0 {
		fmt.Fprintf(w, "    at:  %s\n", strings.Join(places, ", "))
	}
	fmt.Fprintf(w, "    why: %s\n    fix: %s\n", printable(p.Cause), printable(p.Fix))
}

// roughly gives a duration in its two largest units, and a negative one as 0s.
func roughly(d time.Duration) string {
	switch {
	case d >= 24*time.Hour:
		return str2duration.String(d.Round(time.Hour))
	case d >= time.Hour:
		return str2duration.String(d.Round(time.Minute))
	}
	return str2duration.String(max(0, d.Round(time.Second)))
}
