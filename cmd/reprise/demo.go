package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/mattn/go-colorable"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/cmd/reprise/internal/demo"
	"github.com/reprise-kafka/reprise/pkg/console"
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
  reprise demo --keep                     then browse the console, or try your own code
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
	cmd.Flags().BoolVar(&keep, "keep", false, "afterwards, serve the console and keep the broker up until Ctrl-C, and leave the topics")
	return cmd
}

// keepDemo is what --keep does after the summary.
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
	brokers, example := strings.Join(first.Cluster.Brokers, ","), ""
	if first.Route.Topic == "order-placed" { // the topic that the example reads
		example = "  go run ./examples/first -brokers " + brokers + "   # in a clone\n"
	}
	return serveDemo(ctx, cmd.OutOrStdout(), routes, func(url string) {
		fmt.Fprintf(cmd.OutOrStdout(), `
The console is at %[4]s
Replay a dead letter there: the handler has been mended, and is running.

The broker is up at %[1]s. Point your own code at it, or try:
  reprise status -c %[2]s
  reprise dlt list %[3]s -c %[2]s
%[5]s
Ctrl-C ends the demo.
`, brokers, path, letters, url, example)
	})
}

// serveDemo serves a writable console, and runs the routes with a handler that succeeds, so that replays arrive.
func serveDemo(ctx context.Context, out io.Writer, routes []retry.Config, listening func(url string)) error {
	log, out := zerolog.Nop(), zerolog.SyncWriter(out)
	mended := func(_ context.Context, m *retry.Message) error {
		if m.Replays() > 0 {
			fmt.Fprintf(out, "%s was replayed, and succeeded.\n", printable(string(m.Key)))
		}
		return nil
	}
	settings := console.Config{Cluster: routes[0].Cluster, Writable: true}
	all, ctx := errgroup.WithContext(ctx)
	for _, c := range routes {
		route, _ := c.Topology()
		settings.Routes = append(settings.Routes, route)
		all.Go(func() error {
			return retry.Run(ctx, retry.Config{Cluster: c.Cluster, Route: route, Order: c.Order, Logger: &log}, mended)
		})
	}
	all.Go(func() error { return serveConsole(ctx, "127.0.0.1:0", settings, log, listening) })
	return all.Wait()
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
