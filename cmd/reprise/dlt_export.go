package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func dltExportCommand() *cobra.Command {
	cmd := dltVerb(&cobra.Command{
		Use:   "export [TOPIC]",
		Short: "Write dead letters as JSON Lines, losing no byte",
		Long: `Write dead letters as JSON Lines, losing no byte of key, value or headers.
Resolved ones are included unless --state says otherwise.`,
		Example: `  reprise dlt export order-placed > order-placed.jsonl
  reprise dlt export order-placed --state open | jq -r .key`,
	}, func(c dltCall) error {
		count, err := c.store.Export(c.Context(), c.filter, c.OutOrStdout())
		if err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}
		c.note("Exported %s.", plural(count, "record"))
		return nil
	})
	addFilterFlags(cmd, "all")
	addWaitingFlag(cmd)
	return cmd
}
