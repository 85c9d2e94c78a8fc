package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

// shownBytes is how much of a value or stack is shown without --full.
const shownBytes = 4096

func dltShowCommand() *cobra.Command {
	var raw, full bool
	var format string
	cmd := dltVerb(&cobra.Command{
		Use:   "show [TOPIC] [POSITION]",
		Short: "Show one record: the one at a position, or the newest that matches",
		Example: `  reprise dlt show order-placed 2:17
  reprise dlt show order-placed --key order-1001 --waiting
  reprise dlt show order-placed 2:17 --raw > value.json`,
	}, func(c dltCall) error {
		if !slices.Contains([]string{"auto", "json", "text", "hex"}, format) {
			return fmt.Errorf("--format is %q; use auto, json, text or hex", format)
		}
		l, err := c.findOne()
		switch {
		case err != nil:
			return err
		case wantsJSON(c.Command):
			return writeJSON(c.OutOrStdout(), l)
		case raw && isTerminal(c.OutOrStdout()):
			_, err = fmt.Fprintln(c.OutOrStdout(), printableLines(string(l.Value)))
		case raw:
			_, err = c.OutOrStdout().Write(l.Value)
		default:
			_, err = fmt.Fprint(c.OutOrStdout(), describeLetter(l, deadletter.Format(format), full))
		}
		return err
	})
	addFilterFlags(cmd, "all")
	addWaitingFlag(cmd)
	addOutputFlag(cmd)
	cmd.Flags().StringVar(&format, "format", "auto", "how to show the value: auto, json, text or hex")
	cmd.Flags().BoolVar(&full, "full", false, "cut nothing short, and show the retry headers too")
	cmd.Flags().BoolVar(&raw, "raw", false, "write only the value; to a file or pipe, byte for byte")
	cmd.MarkFlagsMutuallyExclusive("raw", "output")
	completeWith(cmd, "format", "auto", "json", "text", "hex")
	return cmd
}

func (c dltCall) findOne() (deadletter.Letter, error) {
	filtered := c.filter != deadletter.Filter{State: c.filter.State}
	switch {
	case len(c.positions) > 1, len(c.positions) == 1 && filtered, len(c.positions) == 0 && !filtered:
		return deadletter.Letter{}, errors.New("name one record, either by a position such as 2:17 or by a filter such as --key")
	case filtered:
		page, err := c.store.List(c.Context(), deadletter.Query{Filter: c.filter, Limit: 1})
		if err != nil {
			return deadletter.Letter{}, err
		}
		if len(page.Letters) == 0 {
			c.noteEmpty(page.Coverage)
			return deadletter.Letter{}, exitCode(1)
		}
		if page.Next != "" {
			c.note("This is the newest of several; 'reprise dlt list' shows them all.")
		}
		return page.Letters[0], nil
	case c.filter.State&deadletter.Waiting != 0 && c.positions[0].Topic == "":
		p := c.positions[0]
		p.Topic = c.store.Route().TierAfter(1).Topic
		return deadletter.Letter{}, fmt.Errorf("the position of a waiting retry needs its topic, as in %s", p)
	}
	return c.store.Get(c.Context(), c.positions[0])
}

func describeLetter(l deadletter.Letter, format deadletter.Format, full bool) string {
	width, limit, headers := 500, shownBytes, l.UserHeaders()
	if full {
		width, limit, headers = 1<<28, 0, l.Headers
	}
	var out strings.Builder
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&out, "%-14s %s\n", name, cell(value, width))
		}
	}
	count := func(name string, n int) {
		if n > 0 {
			field(name, strconv.Itoa(n))
		}
	}
	field("Position", l.String())
	field("ID", l.ID)
	field("State", describeState(l))
	if l.Mark != nil {
		field("Note", l.Mark.Note)
	}
	field("Time", stamp(l.Time))
	field("Due", stamp(l.Due))
	field("Group", l.Group)
	if l.Origin != nil {
		field("Origin", strings.TrimSuffix(l.Origin.String()+" at "+stamp(l.Origin.Time), " at "))
	}
	count("Attempts", l.Attempts)
	count("Replays", l.Replays)
	field("First failure", stamp(l.FirstFailure))
	field("Reason", l.Reason)
	field("Error type", l.ErrorType)
	field("Error", l.Error)
	field("Key", orAbsent(l.Key))

	if len(headers) > 0 {
		out.WriteString("\nHeaders\n")
	}
	for i, h := range headers {
		if i == 50 && !full {
			fmt.Fprintf(&out, "  … and %d more; --full shows all\n", len(headers)-i)
			break
		}
		fmt.Fprintf(&out, "  %s: %s\n", cell(string(h.Key), width), cell(orAbsent(h.Value), width))
	}
	if l.Stack != "" {
		out.WriteString("\nStack\n" + indented(deadletter.Bytes(l.Stack).Show(deadletter.Text, limit/4)))
	}
	return out.String() + "\n" + describeValue("Value", l.Value, format, limit)
}

func describeState(l deadletter.Letter) string {
	if l.Mark == nil {
		return l.State.String()
	}
	state := fmt.Sprintf("%s by %s at %s", l.State, l.Mark.By, stamp(l.Mark.At))
	if l.Mark.Corrected {
		state += ", with a corrected value"
	}
	return state
}

func describeValue(title string, value deadletter.Bytes, format deadletter.Format, limit int) string {
	if len(value) == 0 {
		return title + " " + orAbsent(value) + "\n"
	}
	shown := value.Show(format, limit)
	return fmt.Sprintf("%s (%s, %s)\n%s", title, shown.Format, plural(len(value), "byte"), indented(shown))
}

func indented(shown deadletter.Shown) string {
	text := strings.TrimRight(printableLines(shown.Text), "\n")
	if shown.Truncated {
		text += "\n… cut short; 'reprise dlt show --full' shows all"
	}
	return "  " + strings.ReplaceAll(text, "\n", "\n  ") + "\n"
}

func orAbsent(b deadletter.Bytes) string {
	switch {
	case b == nil:
		return "(null)"
	case len(b) == 0:
		return "(empty)"
	}
	return string(b)
}
