package retry

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/topology"
)

const (
	maxConcurrency = 1 << 20
	maxBatchSize   = 10_000
	maxDrain       = time.Hour
	minMemory      = 1 << 20
)

// Validate reports every problem of c, each as a [*topology.FieldError], without contacting the cluster.
func (c Config) Validate() error {
	problems := append([]error{c.Cluster.Validate()}, c.routeProblems()...)
	refuse := func(wrong bool, field, problem string) {
		if wrong {
			problems = append(problems, &topology.FieldError{Field: field, Problem: problem})
		}
	}
	const orDefault = "; leave it out for the default"
	const noUnit = "must be at least 1ms (is its unit missing?)" + orDefault
	tooShort := func(d time.Duration) bool { return d != 0 && d < time.Millisecond }

	refuse(c.Concurrency < 0 || c.Concurrency > maxConcurrency, "Concurrency",
		fmt.Sprint("must be between 1 and ", maxConcurrency, orDefault))
	refuse(!orders.has(c.Order), "Order", "must be ByKey, ByPartition or Strict")
	refuse(!stages.has(c.Stages), "Stages", "must be AllStages, MainOnly or RetriesOnly")
	refuse(!starts.has(c.Start), "Start", "must be Earliest or Latest")
	refuse(tooShort(c.Timeout), "Timeout", noUnit)
	refuse(tooShort(c.Drain), "Drain", noUnit)
	refuse(c.Drain > maxDrain, "Drain", "must be at most an hour, since a rebalance waits that long")
	refuse(c.SessionTimeout != 0 && (c.SessionTimeout < 100*time.Millisecond || c.SessionTimeout > 24*time.Hour),
		"SessionTimeout", "must be a time that the brokers allow, usually 6s to 30m"+orDefault)
	refuse(c.Batch.Size < 0 || c.Batch.Size > maxBatchSize, "Batch.Size",
		fmt.Sprint("must be between 1 and ", maxBatchSize, orDefault))
	refuse(tooShort(c.Batch.Wait), "Batch.Wait", noUnit)
	refuse(c.RateLimit < 0 || math.IsNaN(c.RateLimit) || math.IsInf(c.RateLimit, 0), "RateLimit",
		"must be a positive number of records a second; leave it out for no limit")
	refuse(c.MemoryBytes != 0 && c.MemoryBytes < minMemory, "MemoryBytes", "must be at least 1 MiB"+orDefault)
	refuse(c.MaxBatchBytes < 0 || c.MaxBatchBytes > 1<<30, "MaxBatchBytes", "must be between 1 byte and 1 GiB"+orDefault)

	refuse(c.RetryOn != nil && c.NoRetryOn != nil, "RetryOn",
		"is an allow list and NoRetryOn is a deny list; set only one")
	refuse(c.InPlaceOn != nil && len(c.Route.InPlace) == 0, "InPlaceOn",
		"has no effect without Route.InPlace; give the delays there")
	for i, rule := range c.DeadLetterRules {
		refuse(rule.Name == "", fmt.Sprintf("DeadLetterRules[%d].Name", i), "is required; it goes into the topic's name")
		refuse(rule.When == nil, fmt.Sprintf("DeadLetterRules[%d].When", i), "is required; it selects the errors")
	}
	refuse(c.Order == Strict && c.Stages != AllStages, "Order",
		"Strict cannot be combined with Stages, since one process must see both a key's records and its retries; run all stages")
	refuse(c.Breaker && c.Stages == RetriesOnly, "Breaker",
		"cannot be combined with Stages that leave out the main topic, since retries alone cannot tell an outage from bad records; "+
			"set it where the main topic is consumed")
	return errors.Join(problems...)
}

// routeProblems validates the route with the topics of DeadLetterRules, and names a rule for a problem that it brings.
func (c Config) routeProblems() []error {
	route, _ := c.Topology()
	err := route.Validate()
	problems := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		problems = joined.Unwrap()
	}
	for _, problem := range problems {
		for i := len(c.Route.DeadLetters); i < len(route.DeadLetters); i++ {
			if field, ok := errors.AsType[*topology.FieldError](problem); ok && field.Field == fmt.Sprintf("Route.DeadLetters[%d]", i) {
				rule := slices.IndexFunc(c.DeadLetterRules, func(r DeadLetterRule) bool { return r.Name == route.DeadLetters[i] })
				field.Field = fmt.Sprintf("DeadLetterRules[%d].Name", rule)
			}
		}
	}
	return problems
}
