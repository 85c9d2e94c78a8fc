package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/pkg/config"
	"github.com/reprise-kafka/reprise/topology"
)

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply [TOPIC...]",
		Short: "Show the plan, ask, and make its changes",
		Long: `Create missing topics, add partitions to retry and dead-letter topics, and raise settings that
are too low. It never deletes, shrinks or shortens anything, and is safe to interrupt and repeat.`,
		Example: `  reprise apply
  reprise apply order-placed --yes`,
		RunE: apply,
	}
	addRouteFlags(cmd)
	addYesFlag(cmd)
	return cmd
}

func apply(cmd *cobra.Command, topics []string) error {
	routes, err := loadRoutes(cmd, topics)
	if err != nil {
		return err
	}
	plan, err := planRoutes(cmd, routes)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	plan.write(out)
	if changes, _, _ := plan.count(); changes > 0 {
		if err := confirm(cmd, fmt.Sprintf("Make %s on %s?", plural(changes, "change"), plan.Cluster)); err != nil {
			return err
		}
		if plan, err = applyPlan(cmd, routes, plan); err != nil {
			return err
		}
		fmt.Fprintf(out, "Applied %s.\n", plural(changes, "change"))
	}
	switch changes, _, refusals := plan.count(); {
	case refusals > 0:
		return errors.New("a route cannot run until what is marked ! is fixed")
	case changes > 0:
		return errors.New("more changes are needed than the plan could foresee; run apply again to see them")
	}
	return nil
}

// applyPlan makes the changes that the user agreed to, and returns the plan of what is left. Groups that share a
// topic may each ask to create it with their own retention, so a second pass raises the new topics' settings.
func applyPlan(cmd *cobra.Command, routes []config.Route, plan clusterPlan) (clusterPlan, error) {
	created := map[string]bool{}
	for pass := 0; pass < 2 && !plan.Clean; pass++ {
		for _, route := range plan.Routes {
			changes := slices.DeleteFunc(route.Changes, func(c topology.Change) bool { return pass > 0 && !created[c.Topic] })
			for _, change := range changes {
				created[change.Topic] = created[change.Topic] || change.Action == topology.ActionCreate
			}
			agreed := topology.Plan{Topic: route.Topic, Group: route.Group, Changes: changes}
			if err := agreed.Apply(cmd.Context(), routes[0].Cluster); err != nil {
				return plan, err
			}
		}
		var err error
		if plan, err = planRoutes(cmd, routes); err != nil {
			return plan, err
		}
	}
	return plan, nil
}
