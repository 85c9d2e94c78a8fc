package retry

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/reprise-kafka/reprise/topology"
)

// Config says what to consume and how. Only Cluster.Brokers, Route.Topic and Route.Group must be set.
type Config struct {
	Cluster topology.Cluster
	Route   topology.Route

	// Concurrency is the number of handler calls at once over the whole route. Default 32.
	Concurrency int
	// Order says which records wait for each other. Default ByKey.
	Order Order
	// Timeout ends the context of a handler call. Default one minute.
	Timeout time.Duration
	// Drain is how long running calls may go on at shutdown or rebalance before they are cancelled. Default 20 s.
	Drain time.Duration
	// Stages selects the topics that this process consumes. Default AllStages.
	Stages Stages
	// Start is where a new group begins on the main topic. It never applies to retry topics. Default Earliest.
	Start Start
	// Batch limits the batches of a BatchHandler. It must be zero for a Handler.
	Batch Batch

	// RetryOn, if set, is an allow list: other errors are permanent, ErrTimeout and ErrPanic too.
	RetryOn Matcher
	// NoRetryOn, if set, is a deny list: these errors are permanent.
	NoRetryOn Matcher
	// InPlaceOn selects the errors that get the blocking retries of Route.InPlace. Default: all that are retried.
	InPlaceOn Matcher
	// DeadLetterRules choose a dead letter's topic by its last error. The first match wins; with none it goes to the
	// plain dead-letter topic. A rule does not skip retries.
	DeadLetterRules []DeadLetterRule
	// DeadLetterHandler, if set, is called for each of this group's dead letters, one call at a time, in the process
	// that runs the retry stages. A call that fails is repeated, with growing pauses, until it succeeds.
	DeadLetterHandler Handler
	// RecovererHeaders writes dead letters with the kafka_dlt-* headers of Spring's plain recoverer, rather than those
	// of its retry topics. Both are always read.
	RecovererHeaders bool

	// RateLimit is the most records a second that this process passes to the handler, retries included. No batch is
	// larger than that, and DeadLetterHandler is not counted. Default: no limit.
	RateLimit float64
	// Breaker treats a run of failures across many keys as if the handler had returned Down.
	Breaker bool

	// InstanceID makes this process a static group member: if it restarts within SessionTimeout, it gets its
	// partitions back without a rebalance. It must be unique to the process. Default: none.
	InstanceID string
	// SessionTimeout is how long the group waits for a silent process before it moves its partitions. Default 45 s.
	SessionTimeout time.Duration
	// MemoryBytes bounds the records held in memory, apart from the largest batch being read. Default 64 MiB.
	MemoryBytes int
	// MaxBatchBytes bounds what one Kafka record batch may expand to. A larger one holds its partition. Default 256 MiB.
	MaxBatchBytes int

	// OnEvent, if set, hears of each outcome once it is durable. It is called from several goroutines and must return
	// quickly. A crash can lose or repeat an event, so use it to observe, not for effects.
	OnEvent func(Event)
	// Logger receives the logs, which hold error texts but no keys or values. Default: JSON on standard error.
	Logger *zerolog.Logger
}

// Batch limits the batches that a [BatchHandler] gets.
type Batch struct {
	// Size is the most messages in a batch. Default 100.
	Size int
	// Wait is how long a message may wait for its batch to fill. Default: a batch takes what is there and never waits.
	Wait time.Duration
}

// DeadLetterRule sends dead letters to a topic of their own.
type DeadLetterRule struct {
	// Name goes into the topic's name: "validation" gives order-placed-validation.DLT.
	Name string
	// When selects the errors.
	When Matcher
}

// Topology returns what [topology.NewPlan] needs to know of c: its route, with the topics of DeadLetterRules, and its
// options.
func (c Config) Topology() (topology.Route, topology.Options) {
	route := c.Route
	route.DeadLetters = slices.Clone(route.DeadLetters)
	for _, rule := range c.DeadLetterRules {
		if rule.Name != "" && !slices.Contains(route.DeadLetters, rule.Name) {
			route.DeadLetters = append(route.DeadLetters, rule.Name)
		}
	}
	return route, topology.Options{Strict: c.Order == Strict}
}

func (c Config) withDefaults() Config {
	c.Route, _ = c.Topology()
	c.Concurrency = cmp.Or(c.Concurrency, 32)
	c.Timeout = cmp.Or(c.Timeout, time.Minute)
	c.Drain = cmp.Or(c.Drain, 20*time.Second)
	c.SessionTimeout = cmp.Or(c.SessionTimeout, 45*time.Second)
	c.MemoryBytes = cmp.Or(c.MemoryBytes, 64<<20)
	if c.Logger == nil {
		c.Logger = new(zerolog.New(os.Stderr).Level(zerolog.InfoLevel).With().Timestamp().Logger())
	}
	return c
}
