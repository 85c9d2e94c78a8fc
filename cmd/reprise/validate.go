package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/xhit/go-str2duration/v2"

	"github.com/reprise-kafka/reprise/pkg/config"
	"github.com/reprise-kafka/reprise/topology"
)

// validation is the output of validate. It holds no secret.
type validation struct {
	Valid    bool             `json:"valid"`
	Problems []string         `json:"problems,omitempty"`
	Cluster  *clusterSummary  `json:"cluster,omitempty"`
	Routes   []validatedRoute `json:"routes,omitempty"`
}

type validatedRoute struct {
	Topic       string          `json:"topic"`
	Group       string          `json:"group"`
	Attempts    int             `json:"attempts"`
	Order       string          `json:"order"`
	Endpoint    string          `json:"endpoint,omitempty"`
	Tiers       []validatedTier `json:"tiers"`
	DeadLetters []string        `json:"dead_letters"`
}

type validatedTier struct {
	Topic string `json:"topic"`
	Group string `json:"group"`
	Delay string `json:"delay"`
}

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check the config, without the network",
		Long: `Check the config, with the variables and files that it names, and show the topics that each
route would use. It exits 1 if there is a problem, and lists all that it found.`,
		Example: `  reprise validate
  reprise validate -c deploy/reprise.yaml -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("name the file with -c: reprise validate -c %s", args[0])
			}
			return nil
		},
		RunE: validate,
	}
	addConfigFlags(cmd)
	addOutputFlag(cmd)
	return cmd
}

func validate(cmd *cobra.Command, _ []string) error {
	out := cmd.OutOrStdout()
	cfg, err := loadConfig(cmd)
	if err != nil {
		if !wantsJSON(cmd) {
			return err
		}
		if err := writeJSON(out, validation{Problems: strings.Split(err.Error(), "\n")}); err != nil {
			return err
		}
		return exitCode(1)
	}
	v := validation{Valid: true, Cluster: new(summarizeCluster(cfg.Cluster))}
	for _, r := range cfg.Routes {
		v.Routes = append(v.Routes, newValidatedRoute(r))
	}
	if wantsJSON(cmd) {
		return writeJSON(out, v)
	}
	fmt.Fprintf(out, "The config is valid: %s on %s.\n", plural(len(v.Routes), "route"), v.Cluster)
	for _, r := range v.Routes {
		r.write(out)
	}
	return nil
}

func newValidatedRoute(r config.Route) validatedRoute {
	route, _ := r.Topology()
	v := validatedRoute{Topic: route.Topic, Group: route.Group, Attempts: route.MaxAttempts(), Order: r.Order.String()}
	if r.HTTP != nil {
		v.Endpoint = r.HTTP.String()
	}
	for _, tier := range route.Tiers() {
		v.Tiers = append(v.Tiers, validatedTier{tier.Topic, tier.Group, str2duration.String(tier.Delay.Round(time.Millisecond))})
	}
	for _, name := range append([]string{""}, route.DeadLetters...) {
		v.DeadLetters = append(v.DeadLetters, route.DeadLetter(name).Topic)
	}
	return v
}

func (r validatedRoute) write(w io.Writer) {
	fmt.Fprintf(w, "\n%s (group %s): %s, order %s\n", r.Topic, printable(r.Group), plural(r.Attempts, "attempt"), r.Order)
	if r.Endpoint != "" {
		fmt.Fprintf(w, "  deliver to    %s\n", printable(r.Endpoint))
	}
	for _, tier := range r.Tiers {
		if r.Attempts == 1 {
			fmt.Fprintf(w, "  replays       %s\n", tier.Topic)
		} else {
			fmt.Fprintf(w, "  after %-7s %s\n", tier.Delay, tier.Topic)
		}
	}
	fmt.Fprintf(w, "  dead letters  %s\n", strings.Join(r.DeadLetters, ", "))
}

// clusterSummary says which cluster a verb is about to use, without its credentials.
type clusterSummary struct {
	Brokers []string `json:"brokers"`
	TLS     bool     `json:"tls"`
	SASL    string   `json:"sasl,omitempty"`
}

func summarizeCluster(c topology.Cluster) clusterSummary {
	s := clusterSummary{Brokers: c.Brokers, TLS: c.TLS != nil}
	if c.SASL != nil {
		s.SASL = c.SASL.Name()
	}
	return s
}

func (s clusterSummary) String() string {
	text := strings.Join(s.Brokers, ", ")
	switch {
	case s.TLS && s.SASL != "":
		text += " (TLS, " + s.SASL + ")"
	case s.TLS:
		text += " (TLS)"
	case s.SASL != "":
		text += " (" + s.SASL + " without TLS)"
	}
	return text
}
