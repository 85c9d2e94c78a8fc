package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mattn/go-colorable"
	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/cmd/reprise/internal/demo"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

func demoCommand() *cobra.Command {
	var (
		o    demo.Options
		keep bool
	)
	cmd := &cobra.Command{
		Use:   "demo [scenario]",
		Short: "Watch orders go through retries, on an embedded broker",
		Long:  "Sends made-up orders through the real engine and shows what happens. It needs no Kafka and no config.\n\nScenarios:",
		Example: `  reprise demo
  reprise demo outage
  reprise demo --keep                     then try your own code on its broker
  reprise demo --brokers localhost:9092   on a real cluster, in topics of its own`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Scenario, o.Out = strings.Join(args, ""), cmd.OutOrStdout()
			if file, ok := o.Out.(*os.File); ok && isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" {
				o.Out, o.Color = colorable.NewColorable(file), true
			}
			if keep {
				o.Keep = func(ctx context.Context, routes []retry.Config) error { return keepDemo(ctx, cmd, routes) }
			}
			err := demo.Run(cmd.Context(), o)
			if errors.Is(err, context.Canceled) {
				return exitCode(130)
			}
			return err
		},
	}
	for _, s := range demo.Scenarios() {
		cmd.Long += fmt.Sprintf("\n  %s   %s", s.Name, s.About)
		cmd.ValidArgs = append(cmd.ValidArgs, cobra.CompletionWithDesc(s.Name, s.About))
	}
	cmd.Flags().StringSliceVar(&o.Brokers, "brokers", nil, "use this plaintext cluster instead of an embedded broker")
	cmd.Flags().BoolVar(&keep, "keep", false, "afterwards, keep the broker up until Ctrl-C, and leave the topics")
	return cmd
}

// keepDemo is what --keep does after the summary. Whatever should serve beside the broker starts here.
func keepDemo(ctx context.Context, cmd *cobra.Command, routes []retry.Config) error {
	dir, err := os.MkdirTemp("", "reprise-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "reprise.yaml")
	if err := os.WriteFile(path, []byte(demoConfig(routes)), 0o600); err != nil {
		return err
	}
	first := routes[0]
	letters := first.Route.Topic
	if len(routes) > 1 {
		letters += " --group " + first.Route.Group
	}
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), `
The broker is up at %s. Point your own code at it, or try:
  reprise status -c %[2]s
  reprise dlt list %[3]s -c %[2]s

Ctrl-C ends the demo.
`, strings.Join(first.Cluster.Brokers, ","), path, letters); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// demoConfig describes the demo's routes to the other verbs.
func demoConfig(routes []retry.Config) string {
	var yaml strings.Builder
	fmt.Fprintf(&yaml, "brokers: %q\nroutes:\n", strings.Join(routes[0].Cluster.Brokers, ","))
	for _, c := range routes {
		delays := strings.ReplaceAll(fmt.Sprint(c.Route.Delays), " ", ", ")
		fmt.Fprintf(&yaml, "  - {topic: %s, group: %s, delays: %s, order: %v}\n", c.Route.Topic, c.Route.Group, delays, c.Order)
	}
	return yaml.String()
}
