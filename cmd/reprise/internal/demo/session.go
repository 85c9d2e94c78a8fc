package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// patience bounds a scenario, which needs a few seconds on a working cluster.
const patience = 90 * time.Second

// session is what the scenarios share: a cluster, consumers on one topic, and the screen.
type session struct {
	screen  *screen
	cluster topology.Cluster
	suffix  string // makes names unique on a real cluster
	beat    time.Duration

	configs     []retry.Config
	consumers   []*retry.Consumer
	provisioned bool
	writer      *kafka.Writer
	began       time.Time

	mu sync.Mutex // guards the screen and a scenario's counts while consumers run
}

func (s *session) topic() string { return "order-placed" + s.suffix }

// consume adds a consumer. The topic has one partition, so that nothing passes a
// failing record merely by being on another.
func (s *session) consume(cfg retry.Config, h retry.Handler) (*retry.Consumer, error) {
	cfg.Cluster, cfg.Logger = s.cluster, new(zerolog.Nop()) // The screen tells the same story.
	cfg.Route.Topic, cfg.Route.Partitions = s.topic(), 1
	cfg.Route.Group += s.suffix
	c, err := retry.New(cfg, h)
	if err != nil {
		return nil, err
	}
	s.configs, s.consumers = append(s.configs, cfg), append(s.consumers, c)
	return c, nil
}

// run calls script once the consumers are ready, and stops them when it returns.
func (s *session) run(ctx context.Context, script func(context.Context) error) error {
	if _, err := topology.Inspect(ctx, s.cluster, s.configs[0].Route); err != nil {
		return err // Nothing was created, so there is nothing to clean up.
	}
	s.provisioned = true
	transport := s.cluster.Transport()
	defer transport.CloseIdleConnections()
	s.writer = &kafka.Writer{
		Addr: kafka.TCP(s.cluster.Brokers...), Transport: transport, Topic: s.topic(),
		RequiredAcks: kafka.RequireAll, BatchTimeout: time.Millisecond,
	}
	defer s.writer.Close()

	ctx, stop := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the demo did not finish within %v; is the cluster healthy?", patience))
	defer stop()
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return retry.RunAll(ctx, s.consumers...) })
	both.Go(func() error {
		defer stop()
		for _, c := range s.consumers {
			select {
			case <-c.Ready():
			case <-ctx.Done():
				return s.explain(context.Cause(ctx))
			}
		}
		s.locked(func() { s.began = time.Now() })
		return s.explain(script(ctx))
	})
	return both.Wait()
}

// explain adds to a failure what the consumers know of its cause.
func (s *session) explain(err error) error {
	if err == nil {
		return nil
	}
	for _, c := range s.consumers {
		for _, problem := range c.Stats().Problems {
			err = errors.Join(err, errors.New(problem.String()))
		}
	}
	return err
}

func (s *session) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// clock is the time since the script began.
func (s *session) clock() string { return fmt.Sprintf("%4.1fs", time.Since(s.began).Seconds()) }

func message(key, value string) kafka.Message {
	return kafka.Message{Key: []byte(key), Value: []byte(value)}
}

// sendSlowly leaves time to read each message's lines.
func (s *session) sendSlowly(ctx context.Context, msgs []kafka.Message) error {
	for _, m := range msgs {
		if err := s.writer.WriteMessages(ctx, m); err != nil {
			return err
		}
		if err := sleep(ctx, s.beat*2/5); err != nil {
			return err
		}
	}
	return nil
}

// until waits for done, which is called with the lock held.
func (s *session) until(ctx context.Context, done func() bool) error {
	for {
		var ok bool
		if s.locked(func() { ok = done() }); ok {
			return nil
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// cleanUp deletes the session's topics. Kafka forgets a group once its topics are gone.
func (s *session) cleanUp(ctx context.Context) error {
	if !s.provisioned {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var topics []string
	for _, cfg := range s.configs {
		route := cfg.Route
		topics = append(topics, route.Topic, route.DeadLetter("").Topic, route.HoldTopic())
		for _, tier := range route.Tiers() {
			topics = append(topics, tier.Topic)
		}
	}
	slices.Sort(topics)
	transport := s.cluster.Transport()
	defer transport.CloseIdleConnections()
	client := kafka.Client{Addr: kafka.TCP(s.cluster.Brokers...), Transport: transport}
	deleted, err := client.DeleteTopics(ctx, &kafka.DeleteTopicsRequest{Topics: slices.Compact(topics)})
	if err == nil {
		for _, refusal := range deleted.Errors {
			if !errors.Is(refusal, kafka.UnknownTopicOrPartition) {
				err = cmp.Or(err, refusal)
			}
		}
	}
	if err != nil {
		return fmt.Errorf("could not delete the demo's topics, whose names start with %s: %w", s.topic(), err)
	}
	s.screen.line("\n%s", s.screen.paint(faint, "The demo's topics have been deleted; --keep leaves them."))
	return s.screen.err
}

// tally counts one consumer's durable outcomes.
type tally map[retry.Outcome]int

func (t tally) settled() int { return t[retry.Succeeded] + t[retry.DeadLettered] }
