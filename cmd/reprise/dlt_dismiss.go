package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

func dltDismissCommand() *cobra.Command {
	r := resolution{verb: "Dismiss", done: "Dismissed"}
	cmd := dltVerb(&cobra.Command{
		Use:   "dismiss [TOPIC] [POSITION...]",
		Short: "Give up on dead letters, with a note",
		Long: `Record that dead letters will not be replayed, with who, when and why. They no longer
count as open, but can be read, and replayed with --state dismissed, until they are pruned.`,
		Example: `  reprise dlt dismiss order-placed 2:17 --note "refunded by hand"
  reprise dlt dismiss order-placed --until 30d --note "too old to ship" --yes`,
	}, func(c dltCall) error {
		if strings.TrimSpace(r.options.Note) == "" && !r.dryRun {
			return errors.New(`say why, for the audit trail: --note "refunded by hand"`)
		}
		return r.run(c, func(sel deadletter.Selection, options deadletter.Options) (deadletter.Result, error) {
			return c.store.Dismiss(c.Context(), sel, options)
		})
	})
	r.addFlags(cmd)
	return cmd
}
