package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reprise-kafka/reprise/pkg/config"
)

// overridesConfig marks the flags that are laid over the file. --group is not one: it chooses a route.
const overridesConfig = "reprise_overrides_config"

// addOverrideFlag gives a verb a flag that overrides the config key of the same name: --log-level sets log.level.
func addOverrideFlag(cmd *cobra.Command, name, usage string) {
	cmd.Flags().String(name, "", usage)
	cmd.Flag(name).Annotations = map[string][]string{overridesConfig: {"true"}}
}

// addConfigFlags gives a verb the flags that loadConfig reads.
func addConfigFlags(cmd *cobra.Command) {
	cmd.Flags().StringP("config", "c", "", "config `file` (default $REPRISE_CONFIG, else reprise.yaml)")
	addOverrideFlag(cmd, "brokers", "Kafka `addresses`, separated by commas, in place of the file's")
	cobra.CheckErr(cmd.MarkFlagFilename("config", "yaml", "yml"))
}

// addRouteFlags is addConfigFlags for a verb that takes a route's topic as its first argument. It adds the
// --group that chooseRoute and chooseRoutes read, and completes both from the config.
func addRouteFlags(cmd *cobra.Command) {
	addConfigFlags(cmd)
	cmd.Flags().StringP("group", "g", "", "the route's consumer `group`, where routes share a topic")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completeRoutes(cmd, func(r config.Route) string { return r.Route.Topic })
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("group", func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return completeRoutes(cmd, func(r config.Route) string { return r.Route.Group })
	}))
}

func completeRoutes(cmd *cobra.Command, name func(config.Route) string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if cfg, err := loadConfig(cmd); err == nil {
		for _, r := range cfg.Routes {
			names = append(names, name(r))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

func configPath(cmd *cobra.Command) string {
	return cmp.Or(cmd.Flag("config").Value.String(), os.Getenv("REPRISE_CONFIG"), "reprise.yaml")
}

// loadConfig reads the file, variables and flags of a verb that has addConfigFlags.
func loadConfig(cmd *cobra.Command) (*config.Config, error) {
	overrides := pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Annotations[overridesConfig] != nil {
			overrides.AddFlag(f)
		}
	})
	cfg, err := config.LoadWithFlags(configPath(cmd), overrides)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s. Name your config with -c FILE, or start one like this:\n\n%s", configPath(cmd), smallestConfig)
	}
	return cfg, err
}

// chooseRoute returns the one route with this topic and --group. Either may be "" if that leaves no doubt.
func chooseRoute(cmd *cobra.Command, cfg *config.Config, topic string) (config.Route, error) {
	group := cmd.Flag("group").Value.String()
	route, err := cfg.Route(topic, group)
	if several, _ := cfg.Select(topic, group); len(several) > 1 {
		if topic == "" {
			return route, fmt.Errorf("%w; name its topic", err)
		}
		return route, fmt.Errorf("%w; choose one with --group", err)
	}
	return route, err
}

// chooseRoutes returns the routes with --group and any of these topics, in the file's order. No topics means all.
func chooseRoutes(cmd *cobra.Command, cfg *config.Config, topics []string) ([]config.Route, error) {
	group := cmd.Flag("group").Value.String()
	for _, topic := range topics {
		if _, err := cfg.Select(topic, group); err != nil {
			return nil, err
		}
	}
	routes, err := cfg.Select("", group)
	return slices.DeleteFunc(routes, func(r config.Route) bool {
		return len(topics) > 0 && !slices.Contains(topics, r.Route.Topic)
	}), err
}

// newLogger returns the log of a long-running verb, on its standard error.
func newLogger(cmd *cobra.Command, settings config.Log) zerolog.Logger {
	out := cmd.ErrOrStderr()
	terminal := isTerminal(out)
	if settings.Format == "text" || settings.Format == "" && terminal {
		out = zerolog.ConsoleWriter{
			Out:        out,
			NoColor:    !terminal || os.Getenv("NO_COLOR") != "",
			TimeFormat: time.TimeOnly,
			FormatPrepare: func(event map[string]any) error { // It quotes the other fields itself.
				if message, ok := event[zerolog.MessageFieldName].(string); ok {
					event[zerolog.MessageFieldName] = printable(message)
				}
				return nil
			},
		}
	}
	return zerolog.New(zerolog.SyncWriter(out)).Level(settings.Level).With().Timestamp().Logger()
}
