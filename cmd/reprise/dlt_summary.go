package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

func dltSummaryCommand() *cobra.Command {
	cmd := dltVerb(&cobra.Command{
		Use:   "summary [TOPIC]",
		Short: "Count dead letters by cause",
		Long: `Count dead letters by cause: errors that differ only in IDs and numbers are one cause.
The other verbs take a cause's ID with --cause.`,
		Example: "  reprise dlt summary order-placed --since 1d",
	}, func(c dltCall) error {
		summary, err := c.store.Summary(c.Context(), c.filter, 0)
		switch {
		case err != nil:
			return err
		case wantsJSON(c.Command):
			return writeJSON(c.OutOrStdout(), summary)
		case summary.Count == 0:
			c.noteEmpty(summary.Coverage)
			return nil
		}
		rows := [][]string{{"COUNT", "CAUSE", "FIRST SEEN", "LAST SEEN", "TYPE", "LATEST ERROR"}}
		for _, cause := range summary.Causes {
			text := cause.Example // Its pattern would hide the numbers that matter, such as an HTTP status.
			if cause.ID == "" {
				text = cause.Pattern
			}
			rows = append(rows, []string{
				strconv.Itoa(cause.Count), cause.ID, stamp(cause.FirstSeen), stamp(cause.LastSeen),
				cell(cause.ErrorType, 48), cell(cmp.Or(text, "(no error text)"), 120),
			})
		}
		if err := writeRows(c.OutOrStdout(), rows); err != nil {
			return err
		}
		_, err = fmt.Fprintf(c.OutOrStdout(), "\n%s, %s\n%s", plural(summary.Count, "record"), plural(len(summary.Causes), "cause"), sparkline(summary.Histogram))
		return err
	})
	addFilterFlags(cmd, "open")
	addWaitingFlag(cmd)
	addOutputFlag(cmd)
	return cmd
}

// sparkline draws a histogram on one line, or nothing if it has no shape.
func sparkline(buckets []deadletter.Bucket) string {
	if len(buckets) < 2 {
		return ""
	}
	levels := []rune(" ▁▂▃▄▅▆▇█")
	peak := slices.MaxFunc(buckets, func(a, b deadletter.Bucket) int { return a.Count - b.Count }).Count
	var bars []rune
	for _, b := range buckets {
		bars = append(bars, levels[(b.Count*(len(levels)-1)+peak-1)/peak])
	}
	return fmt.Sprintf("%s %s %s\n", stamp(buckets[0].Start), string(bars), stamp(buckets[len(buckets)-1].End))
}
