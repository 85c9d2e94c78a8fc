package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

func dltPruneCommand() *cobra.Command {
	var o deadletter.PruneOptions
	cmd := dltVerb(&cobra.Command{
		Use:   "prune [TOPIC]",
		Short: "Delete resolved dead letters for good",
		Long: `Delete each partition's dead letters up to the first that is open for any group, whether
or not that group is in the config. The audit trail stays.

A record that names no group must be resolved by every group that reads the main topic.`,
		Example: `  reprise dlt prune order-placed --dry-run
  reprise dlt prune order-placed --ignore-group analytics --yes`,
	}, func(c dltCall) error {
		for _, r := range c.config.Routes {
			if r.Route.Topic == c.store.Route().Topic {
				o.Groups = append(o.Groups, r.Route.Group)
			}
		}
		c.noteCluster()
		if yes, _ := c.Flags().GetBool("yes"); !yes && !o.DryRun {
			trial := o
			trial.DryRun = true
			plan, err := c.store.Prune(c.Context(), trial)
			if err != nil {
				return err
			}
			if prunedRecords(plan) == 0 {
				return c.reportPruned(plan, "Deleted")
			}
			if err := c.writePruned(c.ErrOrStderr(), plan); err != nil {
				return err
			}
			if err := confirm(c.Command, "Delete "+plural(prunedRecords(plan), "resolved dead letter")+" for good?"); err != nil {
				return err
			}
		}
		pruned, err := c.store.Prune(c.Context(), o)
		switch {
		case err != nil && !o.DryRun && prunedRecords(pruned) > 0:
			return fmt.Errorf("stopped after deleting %s: %w", plural(prunedRecords(pruned), "record"), err)
		case err != nil:
			return err
		case o.DryRun:
			return c.reportPruned(pruned, "Would delete")
		}
		return c.reportPruned(pruned, "Deleted")
	})
	addOutputFlag(cmd)
	addYesFlag(cmd)
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "show what it would delete, and change nothing")
	cmd.Flags().StringArrayVar(&o.IgnoreGroups, "ignore-group", nil, "a `group` that has no claim on records that name none; may be repeated")
	return cmd
}

func prunedRecords(pruned []deadletter.Pruned) (total int) {
	for _, p := range pruned {
		total += p.Records
	}
	return total
}

func (c dltCall) reportPruned(pruned []deadletter.Pruned, verb string) error {
	if wantsJSON(c.Command) {
		return writeJSON(c.OutOrStdout(), pruned)
	}
	if err := c.writePruned(c.OutOrStdout(), pruned); err != nil {
		return err
	}
	if slices.ContainsFunc(pruned, func(p deadletter.Pruned) bool {
		return p.NoGroup && !slices.Equal(p.OpenFor, []string{c.store.Route().Group})
	}) {
		c.note("If one of those other groups never handles dead letters, pass --ignore-group with its name.")
	}
	_, err := fmt.Fprintf(c.OutOrStdout(), "%s %s.\n", verb, plural(prunedRecords(pruned), "resolved dead letter"))
	return err
}

func (c dltCall) writePruned(w io.Writer, pruned []deadletter.Pruned) error {
	rows := [][]string{{"TOPIC", "PARTITION", "RESOLVED", "STOPS AT"}}
	for _, p := range pruned {
		stop := c.store.Short(deadletter.Position{Topic: p.Topic, Partition: p.Partition, Offset: p.To})
		switch {
		case p.OtherTopic != "":
			stop += ", which comes from " + p.OtherTopic
		case p.NoGroup:
			stop += ", which names no group and is open for " + strings.Join(p.OpenFor, ", ")
		case len(p.OpenFor) > 0:
			stop += ", which is open for " + p.OpenFor[0]
		case p.Records > 0:
			stop = "the end"
		default:
			continue
		}
		rows = append(rows, []string{p.Topic, strconv.Itoa(int(p.Partition)), strconv.Itoa(p.Records), cell(stop, 1000)})
	}
	if len(rows) == 1 {
		return nil
	}
	return writeRows(w, rows)
}
