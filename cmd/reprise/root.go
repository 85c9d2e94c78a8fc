package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "reprise",
		Short: "Non-blocking retries and dead letters for Kafka",
		Long: `reprise delivers Kafka records to your endpoint. A record that fails waits in a retry
topic while the others go on, and ends in a dead-letter topic if it never succeeds.

Verbs read reprise.yaml, or the file given with -c. The smallest one is:

` + smallestConfig,
		Example: `  reprise demo                       see it work, on an embedded broker
  reprise plan                       see which topics it would create
  reprise run                        deliver, retry and dead-letter
  reprise status                     is anything stuck?
  reprise dlt summary order-placed   what failed, and why`,
		Version:       buildInfo().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
	})
	root.AddCommand(
		demoCommand(),
		dltCommand(),
		validateCommand(),
		planCommand(),
		applyCommand(),
		runCommand(),
		statusCommand(),
		consoleCommand(),
		versionCommand(),
	)
	return root
}

const smallestConfig = `  brokers: [localhost:9092]
  routes:
    - topic: order-placed
      group: billing
      http: {url: "http://localhost:8080/orders"}`
