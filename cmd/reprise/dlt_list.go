package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

func dltListCommand() *cobra.Command {
	var query deadletter.Query
	cmd := dltVerb(&cobra.Command{
		Use:   "list [TOPIC]",
		Short: "List dead letters, newest first",
		Example: `  reprise dlt list order-placed --since 2h --error timeout
  reprise dlt list order-placed --key order-1001 --waiting --state all`,
	}, func(c dltCall) error {
		if query.Filter = c.filter; query.Limit == 0 {
			return fmt.Errorf("--limit must be 1 to %d; 'reprise dlt export' writes everything", deadletter.MaxLimit)
		}
		page, err := c.store.List(c.Context(), query)
		switch {
		case err != nil:
			return err
		case wantsJSON(c.Command):
			return writeJSON(c.OutOrStdout(), page)
		case len(page.Letters) == 0:
			c.noteEmpty(page.Coverage)
			return nil
		}
		if err := c.writeLetters(c.OutOrStdout(), page.Letters); err != nil {
			return err
		}
		if page.Next != "" {
			c.note("There are more: raise --limit, or go on with --cursor %s", page.Next)
		}
		return nil
	})
	addFilterFlags(cmd, "open")
	addWaitingFlag(cmd)
	addOutputFlag(cmd)
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 50, "how many to list")
	cmd.Flags().StringVar(&query.Cursor, "cursor", "", "go on from where an earlier list with the same filters ended")
	return cmd
}

func (c dltCall) writeLetters(w io.Writer, letters []deadletter.Letter) error {
	rows := [][]string{{"POSITION", "TIME", "STATE", "KEY", "ATTEMPTS", "REASON", "ERROR"}}
	for _, l := range letters {
		state, attempts := l.State.String(), ""
		if !l.Due.IsZero() {
			state += ", due " + stamp(l.Due)
		}
		if l.Attempts > 0 {
			attempts = strconv.Itoa(l.Attempts)
		}
		rows = append(rows, []string{
			c.store.Short(l.Position), stamp(l.Time), state, cell(string(l.Key), 36),
			attempts, cell(l.Reason, 16), cell(cmp.Or(l.Error, l.ErrorType), 80),
		})
	}
	return writeRows(w, rows)
}

// writeRows aligns cells that are already printable, with a dash for an empty one.
func writeRows(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// cell makes users' text printable, and cuts it to width characters.
func cell(text string, width int) string {
	runes := []rune(printable(text[:min(len(text), 4*width+4)]))
	if len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return string(runes)
}

// stamp gives a time in a form that --since reads.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
