package retry_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

func TestContradictorySettingsAreRefusedByName(t *testing.T) {
	t.Parallel()
	boom, second := retry.Is(errBoom), time.Second
	rules := func(rules ...retry.DeadLetterRule) retry.Config { return retry.Config{DeadLetterRules: rules} }
	for names, cfg := range map[string]retry.Config{
		"RetryOn NoRetryOn":           {RetryOn: boom, NoRetryOn: boom},
		"InPlaceOn Route.InPlace":     {InPlaceOn: boom},
		"Order Strict Stages":         {Order: retry.Strict, Stages: retry.MainOnly},
		"Breaker Stages":              {Breaker: true, Stages: retry.RetriesOnly},
		"Batch NewBatch":              {Batch: retry.Batch{Size: 10}},
		"Batch.Size":                  {Batch: retry.Batch{Size: -1}},
		"Batch.Wait unit":             {Batch: retry.Batch{Wait: 50}},
		"RateLimit":                   {RateLimit: math.NaN()},
		"Route.Attempts Delays":       {Route: topology.Route{Attempts: 2, Delays: topology.Fixed(second, 3)}},
		"Route.Attempts Delays empty": {Route: topology.Route{Attempts: 2, Delays: []time.Duration{}}},
		"Route.Jitter":                {Route: topology.Route{Jitter: 20}},
		"Route.GiveUpAfter":           {Route: topology.Route{GiveUpAfter: -second}},
		"Route.InPlace[1]":            {Route: topology.Route{InPlace: []time.Duration{second, 2}}},
		"Route.FormerGroups[0]":       {Route: topology.Route{FormerGroups: []string{"billing"}}},
		"DeadLetterRules[0].Name":     rules(retry.DeadLetterRule{When: boom}),
		"DeadLetterRules[1].When":     rules(retry.DeadLetterRule{Name: "a", When: boom}, retry.DeadLetterRule{Name: "b"}),
		"DeadLetterRules[0].Name a/b": rules(retry.DeadLetterRule{Name: "a/b", When: boom}),
		"Route.GiveUpAfter Attempts":  {Route: topology.Route{Attempts: 1, GiveUpAfter: time.Hour}},
	} {
		t.Run(names, func(t *testing.T) {
			t.Parallel()
			cfg.Cluster.Brokers, cfg.Route.Topic, cfg.Route.Group = []string{"localhost:9092"}, "orders", "billing"
			_, err := retry.New(cfg, succeed) // it connects to nothing
			if _, ok := errors.AsType[*topology.FieldError](err); !ok {
				t.Fatalf("got %v, want a FieldError", err)
			}
			contains(t, err.Error(), strings.Fields(names)...)
		})
	}
}

func TestOneConfigCanServeBothHalvesOfARoute(t *testing.T) {
	t.Parallel()
	cfg := configFor("localhost:9092")
	cfg.Start, cfg.DeadLetterHandler = retry.Latest, succeed
	for _, cfg.Stages = range []retry.Stages{retry.MainOnly, retry.RetriesOnly} {
		must(t, cfg.Validate())
	}
}
