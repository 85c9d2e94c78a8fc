package idempotent

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	defaultLifetime = 90 * 24 * time.Hour // past the longest wait that retry.After allows
	defaultLease    = 30 * time.Second
	shortestLease   = 100 * time.Millisecond
)

// Config says which messages are the same event, and for how long.
type Config struct {
	// ID names a message's event. The default is the message's own ID, which
	// survives retries and replays but differs each time a producer sends the
	// event: prefer [Header] or [JSONField].
	ID IDFunc

	// Group scopes the IDs. The default is [retry.Message.FirstGroup], so a
	// renamed group keeps its history while the route lists its former names.
	Group string

	// Lifetime is how long a finished event is remembered. The default is 90 days.
	Lifetime time.Duration

	// Lease is how long a claim outlives a process that crashed. It is renewed
	// while the handler runs. The default is 30 seconds, the minimum 100 ms.
	Lease time.Duration

	// OnDuplicate, if set, hears of each message skipped as a duplicate. It is
	// called concurrently.
	OnDuplicate func(*retry.Message)

	// Logger gets a debug line for each duplicate, and a warning when a claim
	// cannot be renewed, released or marked done. The default writes warnings
	// to standard error.
	Logger *zerolog.Logger

	// Table is the SQL table, as "name" or, except on SQLite, "schema.name".
	// The default is "processed_events".
	Table string

	// Isolation is the level of the handler's transaction. The default is the
	// database's.
	Isolation sql.IsolationLevel
}

func (c Config) validate() error {
	var lifetime, lease error
	if c.Lifetime != 0 && c.Lifetime < time.Millisecond {
		lifetime = problem("Lifetime", "%v would remember nothing; use more than the retry schedule, or 0 for 90 days", c.Lifetime)
	}
	if c.Lease != 0 && c.Lease < shortestLease {
		lease = problem("Lease", "%v is too short to renew; use at least %v, or 0 for %v", c.Lease, shortestLease, defaultLease)
	}
	return errors.Join(lifetime, lease)
}

func (c Config) withDefaults() Config {
	c.Lifetime = cmp.Or(c.Lifetime, defaultLifetime)
	c.Lease = cmp.Or(c.Lease, defaultLease)
	if c.ID == nil {
		c.ID = messageID
	}
	if c.Logger == nil {
		log := zerolog.New(os.Stderr).Level(zerolog.WarnLevel).With().Timestamp().Logger()
		c.Logger = &log
	}
	return c
}

func problem(field, format string, args ...any) error {
	return &topology.FieldError{Field: field, Problem: fmt.Sprintf(format, args...)}
}
