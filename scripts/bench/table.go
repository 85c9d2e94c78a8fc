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

func (s series) median(of func(result) float64) float64 { return quantile(s.values(of), 0.5) }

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

type column struct {
	head string
	cell func(series) string
}

// medianColumn leaves a cell empty if the figure was not taken.
func medianColumn(head, format string, of func(result) float64) column {
	return column{head, func(s series) string {
		if !slices.ContainsFunc(s, func(r result) bool { return of(r) != 0 }) {
			return ""
		}
		return fmt.Sprintf(format, s.median(of))
	}}
}

func (s series) rate(q float64) string {
	return humanize.Comma(int64(quantile(s.values(func(r result) float64 { return r.Rate }), q)))
}

func columns(wide bool) []column {
	var (
		name      = func(s series) string { return s[0].Workload }
		contender = column{"Contender", func(s series) string { return s[0].Contender }}
		rate      = column{"Records/s", func(s series) string { return s.rate(0.5) }}
		cpu       = medianColumn("CPU µs/record", "%.2f", func(r result) float64 { return r.CPU })
		peak      = medianColumn("Peak MiB", "%.0f", func(r result) float64 { return r.PeakMiB })
		start     = medianColumn("Start s", "%.2f", func(r result) float64 { return r.Start })
		stop      = medianColumn("Stop s", "%.2f", func(r result) float64 { return r.Stop })
		audit     = column{"Audit", func(s series) string { text, _ := s.verdict(); return text }}
	)
	if wide {
		return []column{
			{"Case", name}, contender,
			medianColumn("Records", "%.0f", func(r result) float64 { return float64(r.Records) }),
			medianColumn("Seconds", "%.2f", func(r result) float64 { return r.Seconds }),
			rate,
			medianColumn("MB/s", "%.1f", func(r result) float64 { return r.MB }),
			cpu, peak, start, stop, audit,
		}
	}
	return []column{
		{"Workload", name}, contender, rate,
		{"Range", func(s series) string { return s.rate(0) + " to " + s.rate(1) }},
		cpu, peak,
		medianColumn("Late p99 ms", "%.1f", func(r result) float64 { return r.Late }),
		{"Idle CPU %", func(s series) string {
			if s[0].Workload != "parked" || !s[0].Finished {
				return ""
			}
			return fmt.Sprintf("%.1f", s.median(func(r result) float64 { return r.IdleCPU }))
		}},
		start, stop, audit,
	}
}

// writeTable writes the medians as a Markdown table.
func writeTable(out io.Writer, columns []column, all []series) error {
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	row := func(cell func(column) string) {
		for _, c := range columns {
			fmt.Fprintf(table, "| %s\t", cell(c))
		}
		fmt.Fprintln(table, "|")
	}
	row(func(c column) string { return c.head })
	row(func(column) string { return "---" })
	for _, s := range all {
		row(func(c column) string { return c.cell(s) })
	}
	return table.Flush()
}
