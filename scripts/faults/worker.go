package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go/sasl/plain"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/scripts/faults/audit"
	"github.com/reprise-kafka/reprise/topology"
)

const (
	// workerVariable holds an assignment, and turns this program into a worker.
	workerVariable = "FAULTS_WORKER"
	// cannotStart is the exit code of a worker that gave up starting: in an outage, or while a Strict route's
	// topics had unequal partition counts.
	cannotStart     = 3
	cannotStartLine = "cannot start"

	sessionTimeout = 6 * time.Second
	staticWorker   = 3 // the one with an instance ID
)

// assignment tells a worker process what to do.
type assignment struct {
	Worker  int // from 1
	Seed    uint64
	Brokers []string
	Planted bool   // run the routes with bugs, on a broker without SASL
	Files   string // what the paths of its logs start with
}

// becomeWorker returns only if this process is not a worker.
func becomeWorker() {
	text, ok := os.LookupEnv(workerVariable)
	if !ok {
		return
	}
	go func() { // the suite holds the other end for as long as it lives
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	var a assignment
	if err := json.Unmarshal([]byte(text), &a); err != nil {
		fatal(err)
	}
	os.Exit(a.work())
}

// work consumes every route until SIGTERM. SIGUSR1 makes the next call of each ignore its context.
func (a assignment) work() (exitCode int) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	deafen := make(chan os.Signal, 1)
	signal.Notify(deafen, syscall.SIGUSR1)

	zerolog.TimeFieldFormat = time.RFC3339Nano
	log := zerolog.New(a.create("log")).With().Timestamp().Logger()
	var consumers []*retry.Consumer
	var handlers []*handler
	for _, r := range routesOf(a.Planted) {
		h := &handler{seed: a.Seed, worker: a.Worker, log: a.create(r.Topic + ".calls")}
		c, err := a.consumer(r, h, &log)
		if err != nil {
			fatal(err)
		}
		consumers, handlers = append(consumers, c), append(handlers, h)
	}
	go func() {
		for range deafen {
			for _, h := range handlers {
				h.deaf.Store(time.Now().Add(deafFor).UnixNano())
			}
		}
	}()
	go keepVitals(a.create("vitals"), consumers)
	if err := retry.RunAll(ctx, consumers...); err != nil {
		if !slices.ContainsFunc(consumers, neverReady) {
			fatal(err)
		}
		log.Error().Err(err).Msg(cannotStartLine)
		sleep(ctx, time.Second) // as a supervisor would back off
		return cannotStart
	}
	return 0
}

func neverReady(c *retry.Consumer) bool {
	select {
	case <-c.Ready():
		return false
	default:
		return true
	}
}

func (a assignment) consumer(r route, h *handler, log *zerolog.Logger) (*retry.Consumer, error) {
	cfg := retry.Config{
		Cluster: topology.Cluster{Brokers: a.Brokers},
		Route:   topology.Route{Topic: r.Topic, Group: r.Topic, Delays: r.Delays, Attempts: r.Attempts},
		Timeout: 2 * time.Second, Drain: 3 * time.Second, SessionTimeout: sessionTimeout, MemoryBytes: 4 << 20, Logger: log,
	}
	if err := cfg.Order.UnmarshalText([]byte(r.Order)); err != nil {
		return nil, err
	}
	if r.Order == audit.Strict {
		cfg.MemoryBytes = 0 // with little memory, a long hold topic is read in too small pieces to catch up between faults
	}
	if !a.Planted {
		cfg.Cluster.SASL = plain.Mechanism{Username: user, Password: password}
	}
	if a.Worker == staticWorker {
		cfg.InstanceID = fmt.Sprint("worker-", a.Worker)
	}
	if r.batches {
		return retry.NewBatch(cfg, h.handleBatch)
	}
	handle := h.handle
	if r.bug != nil {
		handle = r.bug.plant(&cfg, handle)
	}
	return retry.New(cfg, handle)
}

func (a assignment) create(suffix string) *os.File {
	f, err := os.OpenFile(a.Files+suffix, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		fatal(err)
	}
	return f
}
