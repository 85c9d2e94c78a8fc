package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/status"
)

const watchEvery = 2 * time.Second

// clusterStatus is one reading of several routes. A route is among the errors or the reports, never both.
type clusterStatus struct {
	Cluster clusterSummary  `json:"cluster"`
	Routes  []status.Report `json:"routes"`
	Errors  []string        `json:"errors,omitempty"`
}

func statusCommand() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:   "status [TOPIC...]",
		Short: "Say whether anything is stuck, since when, and why",
		Long: `Show each stage's backlog, members and next due time, the open dead letters, and
every problem with its offset and its fix.

It asks only the brokers, so it works when the workers are dead, or are Spring's.
A backlog in a retry topic is normal; being overdue is not.

It exits 0 if it could read every route, whatever it found, and 1 if not.`,
		Example: `  reprise status
  reprise status order-placed --watch
  reprise status -o json | jq '.routes[].problems'`,
		RunE: func(cmd *cobra.Command, topics []string) error {
			routes, err := loadRoutes(cmd, topics)
			if err != nil {
				return err
			}
			readers := make([]*status.Reader, len(routes))
			for i, r := range routes {
				route, _ := r.Topology()
				if readers[i], err = status.New(r.Cluster, route); err != nil {
					return err
				}
				defer readers[i].Close()
			}
			if watch {
				return watchStatus(cmd, summarizeCluster(routes[0].Cluster), readers)
			}
			return showStatus(cmd, summarizeCluster(routes[0].Cluster), readers)
		},
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "read again every two seconds, until interrupted")
	addRouteFlags(cmd)
	addOutputFlag(cmd)
	return cmd
}

func showStatus(cmd *cobra.Command, cluster clusterSummary, readers []*status.Reader) error {
	reading, err := readStatus(cmd, cluster, readers)
	if len(reading.Routes) == 0 {
		return err
	}
	if wantsJSON(cmd) {
		return errors.Join(err, writeJSON(cmd.OutOrStdout(), reading))
	}
	return errors.Join(err, reading.write(cmd.OutOrStdout()))
}

// watchStatus goes on through an outage, showing the error where the figures were.
func watchStatus(cmd *cobra.Command, cluster clusterSummary, readers []*status.Reader) error {
	const clearScreen = "\x1b[H\x1b[2J"
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	for {
		reading, _ := readStatus(cmd, cluster, readers)
		if ctx.Err() != nil {
			return nil
		}
		var frame bytes.Buffer
		var err error
		if wantsJSON(cmd) {
			err = writeJSON(&frame, reading)
		} else {
			if isTerminal(out) {
				frame.WriteString(clearScreen)
			}
			err = reading.write(&frame)
			for _, failure := range reading.Errors {
				fmt.Fprintf(&frame, "\nerror: %s\n", printableLines(failure))
			}
			frame.WriteString("\n")
		}
		if _, writeErr := frame.WriteTo(out); err != nil || writeErr != nil {
			return errors.Join(err, writeErr)
		}
		select {
		case <-time.After(watchEvery):
		case <-ctx.Done():
			return nil
		}
	}
}

// readStatus returns the routes that it could read, and why it could not read the others.
func readStatus(cmd *cobra.Command, cluster clusterSummary, readers []*status.Reader) (clusterStatus, error) {
	defer sayIfSlow(cmd, "Waiting for Kafka at "+cluster.String()+"...")()
	reports, failures := make([]status.Report, len(readers)), make([]error, len(readers))
	var group errgroup.Group
	group.SetLimit(8)
	for i, reader := range readers {
		group.Go(func() error {
			reports[i], failures[i] = reader.Read(cmd.Context())
			return nil
		})
	}
	_ = group.Wait() // the failures are kept apart, so that one route cannot hide the others
	reading := clusterStatus{Cluster: cluster, Routes: slices.DeleteFunc(reports, func(r status.Report) bool { return r.Topic == "" })}
	for _, err := range failures {
		if err != nil {
			reading.Errors = append(reading.Errors, err.Error())
		}
	}
	return reading, errors.Join(failures...)
}
