package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

const examples = 3 // violations shown for each route and check

// report audits each route and prints the verdicts.
func (t *trial) report(ctx context.Context, unfinished [][]string) error {
	if err := t.closeExpiry(ctx); err != nil {
		return err
	}
	log, err := readLines[audit.Line](t.dir, "*.log")
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "route\trecords\tsucceeded\tdead letters\tcompacted\tdestroyed\taborted\tcalls\tin calm\trepeats\tviolations\t")
	var failures []error
	for i, f := range t.feeds {
		e := audit.Evidence{Route: f.Route, Log: log, Faults: slices.Concat(t.faults, t.overloads), Unfinished: unfinished[i]}
		if e.Calls, err = readLines[audit.Call](t.dir, "*."+f.Topic+".calls"); err != nil {
			return err
		}
		err = await(ctx, func(ctx context.Context) error {
			e.Records, e.Letters = f.ledger, nil
			return t.admin.Complete(ctx, &e)
		})
		if err != nil {
			return err
		}
		v := audit.Judge(e)
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t\n", f.Topic, len(e.Records), v.Succeeded, v.DeadLettered,
			v.Compacted, v.Destroyed, int(f.sent.Load())-len(e.Records), v.Calls, v.Calm, v.Repeats, len(v.Violations))
		failures = append(failures, t.conclude(f.route, v))
	}
	t.reportFaults(log)
	return errors.Join(append(failures, table.Flush())...)
}

func (t *trial) reportFaults(log []audit.Line) {
	kinds, refusals := map[string]int{}, 0
	for _, f := range t.faults {
		kinds[f.Kind]++
	}
	for _, line := range log {
		if line.Message == cannotStartLine {
			refusals++
		}
	}
	fmt.Fprintf(t.out, "%d faults, in which a worker could not start %d times\n", len(t.faults), refusals)
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		fmt.Fprintf(t.out, "%5d %s\n", kinds[kind], kind)
	}
	if n := t.unexplainedOverloads(); n > 0 {
		fmt.Fprintf(t.out, "%d of the suite's own commits took over %s with every broker up; such overload excuses repeats too\n", n, tooSlow)
	}
}

// conclude returns an error unless a verdict is what the route should get.
func (t *trial) conclude(r route, v audit.Verdict) error {
	switch {
	case r.bug != nil && r.bug.caught(v):
		fmt.Fprintf(t.out, "%s: caught by the check %q\n", r.Topic, r.bug.trips)
		return nil
	case r.bug != nil:
		return fmt.Errorf("%s: the check %q missed the planted bug", r.Topic, r.bug.trips)
	case len(v.Violations) == 0 && v.Succeeded == 0:
		return fmt.Errorf("%s: no record succeeded", r.Topic)
	case len(v.Violations) == 0:
		return nil
	}
	counts := map[audit.Check]int{}
	for _, violation := range v.Violations {
		if counts[violation.Check]++; counts[violation.Check] <= examples {
			fmt.Fprintf(t.out, "%s: %s\n", violation.Check, violation.Text)
			for _, c := range violation.Calls {
				fmt.Fprintf(t.out, "    %s: %s\n", c.Origin, c)
			}
		}
	}
	return fmt.Errorf("%s: violations: %v", r.Topic, counts)
}

// reportTrends prints each worker's use of resources, and returns an error if any grew.
func (t *trial) reportTrends() error {
	var failures []error
	for _, p := range t.workers {
		life, err := p.vitals()
		if err != nil {
			return err
		}
		for _, trend := range trendsOf(life) {
			fmt.Fprintf(t.out, "worker %d: %s\n", p.Worker, trend)
			if !trend.flat() {
				failures = append(failures, fmt.Errorf("worker %d grew: %s", p.Worker, trend))
			}
		}
	}
	return errors.Join(failures...)
}
