package status_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-kafka/reprise/pkg/status"
	"github.com/reprise-kafka/reprise/topology"
)

func ExampleReader_Read() {
	reader, err := status.New(topology.Cluster{Brokers: []string{"localhost:9092"}}, topology.Route{Topic: "order-placed", Group: "billing"})
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()

	report, err := reader.Read(context.Background())
	if err != nil {
		log.Print(err)
		return
	}
	for _, stage := range report.Stages {
		fmt.Println(stage.Topic, stage.Backlog, stage.Overdue(report.At))
	}
	for _, p := range report.Problems {
		fmt.Println(p.Topic, p.Cause, p.Fix)
	}
}
