package config_test

import (
	"fmt"
	"log"

	"github.com/reprise-kafka/reprise/pkg/config"
)

func ExampleLoad() {
	cfg, err := config.Load("../../configs/reprise.yaml")
	if err != nil {
		log.Fatal(err)
	}
	route, err := cfg.Route("order-placed", "billing")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(route.Route.Delays) // route.Config is ready for retry.Run.
	// Output: [10s 1m0s 10m0s]
}
