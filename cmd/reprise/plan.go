package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/config"
	"github.com/reprise-kafka/reprise/topology"
)

const driftStatus = 2

// clusterPlan is the plans of several routes.
type clusterPlan struct {
	Cluster clusterSummary  `json:"cluster"`
	Clean   bool            `json:"clean"`
	Routes  []topology.Plan `json:"routes"`
}

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [TOPIC...]",
		Short: "Compare the config with the cluster, and change nothing",
		Long: `Show how the cluster's topics differ from what the routes need.

  +  apply would create this topic
  ~  apply would add partitions or raise a setting
  ?  a warning: the route can run, and apply leaves it alone
  !  the route cannot run until you fix this

It exits 0 if there is no difference, 2 if there is, and 1 on an error.`,
		Example: `  reprise plan
  reprise plan order-placed -o json`,
		RunE: func(cmd *cobra.Command, topics []string) error {
			routes, err := loadRoutes(cmd, topics)
			if err != nil {
				return err
			}
			plan, err := planRoutes(cmd, routes)
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				err = writeJSON(cmd.OutOrStdout(), plan)
			} else {
				plan.write(cmd.OutOrStdout())
			}
			if err == nil && !plan.Clean {
				return exitCode(driftStatus)
			}
			return err
		},
	}
	addRouteFlags(cmd)
	addOutputFlag(cmd)
	return cmd
}

func loadRoutes(cmd *cobra.Command, topics []string) ([]config.Route, error) {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return nil, err
	}
	return chooseRoutes(cmd, cfg, topics)
}

func planRoutes(cmd *cobra.Command, routes []config.Route) (clusterPlan, error) {
	cluster := summarizeCluster(routes[0].Cluster)
	defer sayIfSlow(cmd, "Waiting for Kafka at "+cluster.String()+"...")()
	plans := make([]topology.Plan, len(routes))
	group, ctx := errgroup.WithContext(cmd.Context())
	group.SetLimit(8)
	for i, r := range routes {
		group.Go(func() error {
			route, options := r.Topology()
			state, err := topology.Inspect(ctx, r.Cluster, route)
			if err == nil {
				plans[i] = topology.NewPlan(state, options)
			}
			return err
		})
	}
	err := group.Wait()
	drift := slices.ContainsFunc(plans, func(p topology.Plan) bool { return !p.Clean() })
	return clusterPlan{Cluster: cluster, Clean: !drift, Routes: plans}, err
}

// count counts once a change that several groups of one topic ask for.
func (p clusterPlan) count() (changes, warnings, refusals int) {
	distinct := map[string]bool{}
	for _, route := range p.Routes {
		for _, change := range route.Changes {
			distinct[change.Command()] = true
		}
		warnings += len(route.Warnings)
		refusals += len(route.Refusals)
	}
	return len(distinct), warnings, refusals
}

func (p clusterPlan) write(w io.Writer) {
	fmt.Fprintf(w, "Cluster %s\n", p.Cluster)
	for _, route := range p.Routes {
		fmt.Fprintf(w, "\n%s (group %s)\n", route.Topic, printable(route.Group))
		if route.Clean() {
			fmt.Fprintln(w, "  up to date")
		}
		for _, change := range route.Changes {
			sign := "~"
			if change.Action == topology.ActionCreate {
				sign = "+"
			}
			fmt.Fprintf(w, "  %s %s\n", sign, printable(change.String()))
		}
		writeFindings(w, "?", route.Warnings)
		writeFindings(w, "!", route.Refusals)
	}
	if changes, warnings, refusals := p.count(); !p.Clean {
		fmt.Fprintf(w, "\n%s to apply, %s, %s to fix by hand.\n", plural(changes, "change"), plural(warnings, "warning"), plural(refusals, "problem"))
	}
}

func writeFindings(w io.Writer, sign string, findings []topology.Finding) {
	for _, f := range findings {
		fmt.Fprintf(w, "  %s %s %s\n    fix: %s\n", sign, printable(f.Topic), printable(f.Problem), printable(f.Fix))
	}
}
