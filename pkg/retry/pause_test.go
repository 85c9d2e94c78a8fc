package retry_test

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestPauseLetsRunningCallsFinishAndStartsNoOthers(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.send(msg("k", "running"), msg("k", "behind"))
	opened, open := latch(t)
	p := r.start(func(ctx context.Context, m *retry.Message) error {
		<-opened
		return cmp.Or(ctx.Err(), failFirst("running")(ctx, m))
	}).ready()
	p.awaitCalls(1)

	p.Pause()
	p.Pause() // pauses do not nest
	open()
	equal(t, "error", p.awaitEvents(retry.Retried, 1)[0].Err, errBoom)
	r.awaitCommit(r.cfg.Route.Main(), 0, 1)
	due := dueOf(r.Await(r.tier(0), 1)[0])
	p.await("the retry to be overdue", func() bool { return time.Since(due) > 2*soon })
	equal(t, "flow", p.Stats().Flow, retry.Paused)
	equal(t, "partitions", p.owned(), 1)
	equalLists(t, "calls", values(p.calls()), "running")

	p.Resume()
	p.awaitEvents(retry.Succeeded, 2)
	equal(t, "flow", p.Stats().Flow, retry.Flowing)
	equal(t, "calls", len(p.calls()), 3)
}

func TestAQuickHandlerCanPauseItsOwnConsumer(t *testing.T) {
	t.Parallel()
	const n, last = 5000, 3000
	r := newRig(t, 1)
	r.cfg.Order = retry.ByPartition
	r.send(numbered(n, 1)...)
	p := r.launch(func(cfg retry.Config, p *process) (*retry.Consumer, error) {
		return retry.New(cfg, func(_ context.Context, m *retry.Message) error {
			if m.Position().Offset == last {
				p.Pause()
			}
			return nil
		})
	})

	r.awaitCommit(r.cfg.Route.Main(), 0, last+1)
	equal(t, "successes", p.count(retry.Succeeded), last+1)
	p.Resume()
	r.awaitCommit(r.cfg.Route.Main(), 0, n)
	equal(t, "successes", p.count(retry.Succeeded), n)
}

func TestAConsumerCanStartAndStopWhilePaused(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cfg.Drain = never
	r.send(msg("k", "v"))
	p := r.launch(func(cfg retry.Config, p *process) (*retry.Consumer, error) {
		c, err := retry.New(cfg, p.record(succeed))
		must(t, err)
		c.Pause()
		return c, nil
	}).ready()

	r.awaitCommit(r.cfg.Route.Main(), 0, 0)
	p.stop()
	equal(t, "calls", len(p.calls()), 0)
}
