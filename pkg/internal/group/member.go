package group

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/reprise-kafka/reprise/pkg/internal/timing"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// Config describes a member. Assigned, Revoked and Lost are required; each gets
// at least one partition, in order. Callbacks run one at a time, except that
// Lost and Health may run beside Revoked.
type Config struct {
	Group, Topic string
	// InstanceID makes the member static: it does not leave when it stops, and a
	// restart within the session gets the same partitions with no rebalance. It
	// must be unique in the group, across topics too. The default is none.
	InstanceID string
	// SessionTimeout is how long the group waits for a silent member. The default is 45 s.
	SessionTimeout time.Duration
	// RebalanceTimeout is how long the group waits for a member to join again,
	// so it must be longer than Revoked can take. The default is 5 minutes.
	RebalanceTimeout time.Duration
	// Log gets assignment changes, and failures at most every 10 s. The default is silent.
	Log zerolog.Logger

	// Assigned gets newly owned partitions, and must return quickly.
	Assigned func(partitions []int32)
	// Revoked blocks while the owner drains the partitions and calls Commit.
	// Heartbeats go on meanwhile.
	Revoked func(partitions []int32)
	// Lost says that others may own the partitions already, so nothing can be
	// committed. It must return quickly. It can come for partitions that are being
	// revoked, even just before Revoked begins; none is assigned again until
	// Revoked has returned.
	Lost func(partitions []int32)
	// Health, if set, gets nil after each completed join, and the cause after
	// each failed try. It must return quickly.
	Health func(err error)
}

// Member is one consumer of one topic in a group.
type Member struct {
	cfg         Config
	client      *wire.Client
	coordinator coordinator
	state       *state
	interval    time.Duration // between heartbeats
	patience    time.Duration // how long, once Run's context has ended, commits wait out an outage
	failures    zerolog.Logger

	stop      context.Context // ends when the Run loop has seen its own context end
	beginStop context.CancelFunc

	commitTurn  chan struct{}
	outageSince time.Time // since when commits at shutdown get no answer; guarded by commitTurn
}

// New returns a member that does nothing until Run.
func New(client *wire.Client, cfg Config) *Member {
	cfg.SessionTimeout = cmp.Or(cfg.SessionTimeout, 45*time.Second)
	cfg.RebalanceTimeout = cmp.Or(cfg.RebalanceTimeout, 5*time.Minute)
	if cfg.Health == nil {
		cfg.Health = func(error) {}
	}
	stop, beginStop := context.WithCancel(context.Background())
	return &Member{
		stop:        stop,
		beginStop:   beginStop,
		cfg:         cfg,
		client:      client,
		coordinator: coordinator{client: client, group: cfg.Group},
		state:       newState(cfg.SessionTimeout),
		interval:    min(max(cfg.SessionTimeout/3, time.Millisecond), 2*time.Second),
		patience:    10 * time.Second,
		failures:    cfg.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second}),
		commitTurn:  make(chan struct{}, 1),
	}
}

// Run keeps the member in its group, retrying outages for ever. When ctx ends
// it revokes all that it owns, leaves, and returns nil, without waiting for a
// pending join. It returns an error only when another process keeps taking its
// InstanceID. Call it once.
func (m *Member) Run(ctx context.Context) error {
	// Heartbeats and a pending join go on while Revoked drains, or its commit would be refused.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	tasks.Go(func() { m.heartbeats(life) })
	tasks.Go(func() { m.watch(life) })

	err := (&loop{Member: m, tasks: &tasks}).run(life, ctx.Done())
	end()
	tasks.Wait()
	m.leave(context.WithoutCancel(ctx))
	return err
}

func (m *Member) leave(ctx context.Context) {
	id := m.state.current().id
	if id == "" || m.cfg.InstanceID != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	err := m.coordinator.leave(ctx, id)
	for failures := 1; unreachable(err) && failures <= 3 && timing.Sleep(ctx, backoff(failures)); failures++ {
		err = m.coordinator.leave(ctx, id)
	}
	if err != nil && !aboutMembership(err) {
		m.cfg.Log.Warn().Err(err).Msg("could not leave the group, which will wait for the session to end")
	}
}

func (m *Member) stopping() bool { return m.stop.Err() != nil }

func (m *Member) warn(err error, message string) { m.failures.Warn().Err(err).Msg(message) }
