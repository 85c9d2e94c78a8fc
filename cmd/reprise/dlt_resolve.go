package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

// resolution is what replay and dismiss share: select, preview, confirm, act, report.
type resolution struct {
	verb, done   string // "Replay", "Replayed"
	all, dryRun  bool
	options      deadletter.Options
	destination  string // ends the question and the report
	beforeAsking func(deadletter.Preview) error
}

func (r *resolution) addFlags(cmd *cobra.Command) {
	addFilterFlags(cmd, "open")
	addOutputFlag(cmd)
	addYesFlag(cmd)
	cmd.Flags().BoolVar(&r.all, "all", false, "every open dead letter")
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "show what it would act on, and change nothing")
	cmd.Flags().StringVar(&r.options.Note, "note", "", "why, for the audit trail")
	cmd.Flags().StringVar(&r.options.By, "by", "", "who, for the audit trail (default user@host)")
}

func (r *resolution) selection(c dltCall) deadletter.Selection {
	return deadletter.Selection{Filter: c.filter, Positions: c.positions, All: r.all}
}

func (r *resolution) run(c dltCall, act func(deadletter.Selection, deadletter.Options) (deadletter.Result, error)) error {
	sel := r.selection(c)
	if sel.IsEmpty() {
		return fmt.Errorf("say what to %s: positions such as 2:17, a filter such as --error, or --all", c.Name())
	}
	c.noteCluster()
	if yes, _ := c.Flags().GetBool("yes"); r.dryRun || !yes || r.beforeAsking != nil {
		preview, err := c.store.Preview(c.Context(), sel)
		if err != nil {
			return err
		}
		if err := r.ask(c, preview); err != nil || r.dryRun {
			return err
		}
		if sel.AsOf = preview.AsOf; preview.Count == 0 {
			return r.report(c, deadletter.Result{Skipped: preview.Skipped})
		}
	}

	options, bar := r.options, progressBar{out: c.ErrOrStderr(), done: r.done, began: time.Now()}
	options.By, options.OnProgress = cmp.Or(options.By, operator()), bar.draw
	result, err := act(sel, options)
	bar.clear()
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("interrupted after %s; run it again to go on", plural(result.Done, "dead letter"))
	}
	if err != nil && result.Done > 0 {
		return fmt.Errorf("stopped after %s: %w", plural(result.Done, "dead letter"), err)
	}
	if err != nil {
		return err
	}
	return r.report(c, result)
}

// ask shows a preview and, unless that is all that was wanted, asks whether to go on.
func (r *resolution) ask(c dltCall, preview deadletter.Preview) error {
	out := c.ErrOrStderr()
	if r.dryRun && !wantsJSON(c.Command) {
		out = c.OutOrStdout()
	}
	if preview.Count > 0 {
		if err := c.writeLetters(out, preview.Sample); err != nil {
			return err
		}
		if more := preview.Count - len(preview.Sample); more > 0 {
			fmt.Fprintf(out, "… and %d more\n", more)
		}
		if r.beforeAsking != nil {
			if err := r.beforeAsking(preview); err != nil {
				return err
			}
		}
	}
	what := plural(preview.Count, "dead letter") + r.destination
	switch {
	case r.dryRun && wantsJSON(c.Command):
		return writeJSON(c.OutOrStdout(), preview)
	case r.dryRun:
		c.noteSkipped(preview.Skipped)
		_, err := fmt.Fprintf(out, "Would %s %s.\n", c.Name(), what)
		return err
	case preview.Count > 0:
		return confirm(c.Command, r.verb+" "+what+"?")
	}
	return nil
}

func (r *resolution) report(c dltCall, result deadletter.Result) error {
	if wantsJSON(c.Command) {
		return writeJSON(c.OutOrStdout(), result)
	}
	c.noteSkipped(result.Skipped)
	text := fmt.Sprintf("%s %s%s.", r.done, plural(result.Done, "dead letter"), r.destination)
	if result.Done == 0 {
		text = fmt.Sprintf("Nothing to %s.", c.Name())
	}
	_, err := fmt.Fprintln(c.OutOrStdout(), text)
	return err
}

func (c dltCall) noteSkipped(skipped []deadletter.Position) {
	for _, p := range skipped {
		c.note("Skipped %s: it is already resolved, or does not match. --state all includes resolved ones.", c.store.Short(p))
	}
}

// noteCluster says where a change is about to be made.
func (c dltCall) noteCluster() {
	route := c.store.Route()
	c.note("Topic %s, group %s, on %s", route.Topic, route.Group, strings.Join(c.config.Cluster.Brokers, ","))
}

func operator() string {
	name := fmt.Sprint("uid-", os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname() // Without one, the user's name will do.
	return strings.TrimSuffix(name+"@"+host, "@")
}

// progressBar redraws one line on a terminal. Elsewhere it adds a line every ten seconds.
type progressBar struct {
	out          io.Writer
	done         string
	began, drawn time.Time
}

func (b *progressBar) draw(r deadletter.Result) {
	const width = 30
	format, every := "[%-*s] %3d%%  %s %d, %.0f/s\n", 10*time.Second
	if isTerminal(b.out) {
		format, every = "\r\x1b[K"+strings.TrimSuffix(format, "\n"), 100*time.Millisecond
	}
	if time.Since(b.began) < every || time.Since(b.drawn) < every || r.Total == 0 {
		return
	}
	b.drawn = time.Now()
	fmt.Fprintf(b.out, format, width, strings.Repeat("=", int(width*r.Scanned/r.Total)), 100*r.Scanned/r.Total,
		b.done, r.Done, float64(r.Done)/time.Since(b.began).Seconds())
}

func (b *progressBar) clear() {
	if !b.drawn.IsZero() && isTerminal(b.out) {
		fmt.Fprint(b.out, "\r\x1b[K")
	}
}
