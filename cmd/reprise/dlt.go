package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/pkg/config"
	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

func dltCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlt",
		Short: "Inspect, replay, dismiss and prune dead letters",
		Long: `Inspect, replay, dismiss and prune dead letters.

Each verb takes a route's main topic, which may be left out if there is only one route,
and sees the records that name the route's group or none. A dead letter is open until it
is replayed or dismissed. Its position is partition:offset, or topic:partition:offset
outside the plain dead-letter topic.`,
		Example: `  reprise dlt summary order-placed
  reprise dlt list order-placed --key order-1001 --waiting
  reprise dlt show order-placed 2:17
  reprise dlt replay order-placed --error timeout --dry-run
  reprise dlt dismiss order-placed 2:17 --note "refunded by hand"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(dltListCommand(), dltSummaryCommand(), dltShowCommand(), dltExportCommand(),
		dltReplayCommand(), dltDismissCommand(), dltPruneCommand())
	return cmd
}

// dltCall is one run of a dlt verb, with what its arguments and shared flags say.
type dltCall struct {
	*cobra.Command
	config    *config.Config
	store     *deadletter.Store
	filter    deadletter.Filter
	positions []deadletter.Position
}

// dltVerb completes a verb whose arguments are an optional topic and, if its Use says so, positions.
func dltVerb(cmd *cobra.Command, run func(dltCall) error) *cobra.Command {
	addRouteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		c, topic := dltCall{Command: cmd}, ""
		if len(args) > 0 && !strings.Contains(args[0], ":") {
			topic, args = args[0], args[1:]
		}
		for _, arg := range args {
			if !strings.Contains(cmd.Use, "POSITION") {
				return fmt.Errorf("unexpected argument %q; the usage is: %s", arg, cmd.UseLine())
			}
			p, err := deadletter.ParsePosition(arg)
			if err != nil {
				return err
			}
			c.positions = append(c.positions, p)
		}
		if c.filter, err = readFilter(cmd); err != nil {
			return err
		}
		if c.config, err = loadConfig(cmd); err != nil {
			return err
		}
		route, err := chooseRoute(cmd, c.config, topic)
		if err != nil {
			return err
		}
		if c.store, err = deadletter.New(route.Cluster, route.Route); err != nil {
			return err
		}
		defer c.store.Close()
		return run(c)
	}
	return cmd
}

// addFilterFlags gives a verb the flags that readFilter reads.
func addFilterFlags(cmd *cobra.Command, defaultState string) {
	flags := cmd.Flags()
	flags.String("state", defaultState, "only these `states`, separated by commas: open, replayed, dismissed or all")
	flags.String("since", "", "only from this `time` on: an age such as 2h or 7d, a date, or 2026-03-01T14:30:00Z")
	flags.String("until", "", "only before this `time`")
	flags.String("key", "", "only records with exactly this `key`")
	flags.String("contains", "", "only records whose value contains this `text`")
	flags.String("error", "", "only records whose error or error type contains this `text`, in any case")
	flags.String("reason", "", "only this `reason`: exhausted, permanent, gave-up or delay-too-long")
	flags.String("cause", "", "only the cause with this `ID` in the summary")
	flags.String("id", "", "only the message with this `ID`, over all its replays")
	flags.String("topic", "", "only this one of the route's dead-letter `topic`s")
	completeWith(cmd, "state", "open", "replayed", "dismissed", "all")
	completeWith(cmd, "reason", "exhausted", "permanent", "gave-up", "delay-too-long")
}

func addWaitingFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("waiting", false, "also retries that are still waiting (--state waiting: only those)")
}

func readFilter(cmd *cobra.Command) (f deadletter.Filter, err error) {
	var state, since, until string
	for name, into := range map[string]*string{
		"state": &state, "since": &since, "until": &until, "key": &f.Key, "contains": &f.Contains,
		"error": &f.Error, "reason": &f.Reason, "cause": &f.Cause, "id": &f.ID, "topic": &f.Topic,
	} {
		if flag := cmd.Flag(name); flag != nil {
			if *into = flag.Value.String(); *into == "" && flag.Changed { // An unset shell variable must not widen a replay.
				return f, fmt.Errorf("--%s is empty; give it a value or leave it out", name)
			}
		}
	}
	if err := f.State.UnmarshalText([]byte(state)); err != nil {
		return f, fmt.Errorf("--state: %w", err)
	}
	if waiting, _ := cmd.Flags().GetBool("waiting"); waiting {
		f.State |= deadletter.Waiting
	}
	if f.Since, err = readTime("since", since); err == nil {
		f.Until, err = readTime("until", until)
	}
	return f, err
}

func readTime(flag, text string) (t time.Time, err error) {
	if text != "" {
		if t, err = deadletter.ParseTime(text, time.Now()); err != nil {
			err = fmt.Errorf("--%s: %w", flag, err)
		}
	}
	return t, err
}

// note tells the user something that is not data.
func (c dltCall) note(format string, args ...any) {
	fmt.Fprintln(c.ErrOrStderr(), printableLines(fmt.Sprintf(format, args...)))
}

// noteEmpty explains a result with no records, which a misnamed topic would give too.
func (c dltCall) noteEmpty(coverage deadletter.Coverage) {
	c.note("No %s records of group %s match.", strings.ReplaceAll(c.filter.State.String(), ",", " or "), c.store.Route().Group)
	for _, topic := range coverage.Missing {
		c.note("The topic %s does not exist; 'reprise plan' shows what is missing.", topic)
	}
}
