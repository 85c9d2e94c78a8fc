//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// series is the trials of one contender on one workload.
type series []result

func (s series) values(of func(result) float64) []float64 {
	values := make([]float64, len(s))
	for i, r := range s {
		values[i] = of(r)
	}
	return values
}

func (s series) median(format string, of func(result) float64) string {
	return fmt.Sprintf(format, quantile(s.values(of), 0.5))
}

// verdict names the faults of all the trials. The calls that a cut-off trial lacks are no fault.
func (s series) verdict() (text string, faulty bool) {
	var early, missing, extra, outOfOrder, cutOff int
	for _, r := range s {
		early, extra, outOfOrder = early+r.Early, extra+r.Extra, outOfOrder+r.OutOfOrder
		if r.Finished {
			missing += r.Missing
		} else {
			cutOff++
		}
	}
	var notes []string
	note := func(n int, what string) {
		if n > 0 {
			notes = append(notes, fmt.Sprint(n, " ", what))
		}
	}
	note(early, "early")
	note(missing, "missing")
	note(extra, "extra")
	note(outOfOrder, "out of order")
	faulty = len(notes) > 0
	note(cutOff, "runs cut off")
	if len(notes) == 0 {
		return "clean", false
	}
	return strings.Join(notes, ", "), faulty
}

// writeTable writes the medians as a Markdown table.
func writeTable(out io.Writer, all []series) error {
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	row := func(cells ...string) { fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	head := []string{"Workload", "Contender", "Records/s", "Range", "CPU µs/record", "Peak MiB", "Late p99 ms", "Idle CPU %", "Stop s", "Audit"}
	row(head...)
	row(slices.Repeat([]string{"---"}, len(head))...)
	for _, s := range all {
		rates := s.values(func(r result) float64 { return r.Rate })
		rate := func(q float64) string { return humanize.Comma(int64(quantile(rates, q))) }
		late, idle := "", ""
		if s[0].Late != 0 {
			late = s.median("%.1f", func(r result) float64 { return r.Late })
		}
		if s[0].Workload == "parked" && s[0].Finished {
			idle = s.median("%.1f", func(r result) float64 { return r.IdleCPU })
		}
		verdict, _ := s.verdict()
		row(s[0].Workload, s[0].Contender, rate(0.5), rate(0)+" to "+rate(1),
			s.median("%.2f", func(r result) float64 { return r.CPU }),
			s.median("%.0f", func(r result) float64 { return r.PeakMiB }),
			late, idle, s.median("%.2f", func(r result) float64 { return r.Stop }), verdict)
	}
	return table.Flush()
}
