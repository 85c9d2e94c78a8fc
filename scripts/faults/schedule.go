package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

// fault is a kind of harm. Inject does it, undoes it, and says in its last argument whom it hit.
type fault struct {
	name   string
	inject func(context.Context, *trial, *rand.Rand, *audit.Fault) error
}

var (
	workerFaults = []fault{
		{"kill worker", killWorker}, {"freeze worker", freezeWorker}, {"restart worker", restartWorker}, {"deafen handler", deafenHandler},
	}
	networkFaults = []fault{{"cut", cut}, {"stall", stall}, {"half-open", leaveHalfOpen}}
	topicFaults   = []fault{
		{"add partitions", addPartitions}, {"delete retry topic", deleteTier}, {"expire", expire}, {"revoke write", revokeWrite},
	}
	brokerFaults = []fault{
		{"kill coordinator", killCoordinator}, {"kill leader", killLeader}, {"too few replicas", starveReplicas}, {"restart cluster", restartCluster},
	}
)

// lane is a series of faults, one after the other. Lanes run at the same time.
type lane struct {
	faults []fault
	gap    time.Duration // before each fault, on average
}

// storm is a spell of faults, and the calm that follows it.
type storm struct {
	lanes []lane
	calm  time.Duration
}

// deal returns n faults, with each kind as often as any other, in a random order.
func deal(random *rand.Rand, kinds []fault, n int) []fault {
	var faults []fault
	for len(faults) < n {
		for _, i := range random.Perm(len(kinds)) {
			faults = append(faults, kinds[i])
		}
	}
	return faults[:n]
}

func shortStorms(random *rand.Rand) []storm {
	return []storm{{lanes: []lane{
		{deal(random, workerFaults, len(workerFaults)), 2 * time.Second},
		{deal(random, networkFaults, len(networkFaults)), time.Second},
		{append(deal(random, topicFaults, len(topicFaults)), pick(random, brokerFaults[:2]...)), 0},
	}}}
}

// longStorms has 26 faults in each storm. The calm outlasts the time in which a fault excuses a repeat, and the restart
// in its midst excuses none.
func longStorms(random *rand.Rand, n int) []storm {
	var storms []storm
	topics, brokers := deal(random, topicFaults, 3*n), deal(random, brokerFaults, n)
	for i := range n {
		kafka := append(slices.Clone(topics[3*i:3*i+3]), brokers[i])
		storms = append(storms, storm{calm: 13 * time.Second, lanes: []lane{
			{deal(random, workerFaults, 11), 1500 * time.Millisecond},
			{deal(random, networkFaults, 10), time.Second},
			{deal(random, kafka, len(kafka)), 2 * time.Second},
		}}, storm{calm: 8 * time.Second, lanes: []lane{{workerFaults[2:3], 0}}})
	}
	return storms
}

// soakStorms has a network fault about every half minute, so that a leak on reconnecting would show, and keeps the
// workers alive.
func soakStorms(random *rand.Rand, lasts time.Duration) []storm {
	return []storm{{lanes: []lane{{deal(random, networkFaults, int(lasts/(40*time.Second))), 25 * time.Second}}}}
}

// weather runs a storm. Each fault has its own random numbers, so that its choices do not depend on timing.
func (t *trial) weather(ctx context.Context, s storm, random *rand.Rand) error {
	lanes, laneCtx := errgroup.WithContext(ctx)
	for _, l := range s.lanes {
		seed := random.Uint64()
		lanes.Go(func() error {
			for i, kind := range l.faults {
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				if !sleep(laneCtx, between(random, l.gap/2, l.gap*3/2)) {
					return laneCtx.Err()
				}
				f := audit.Fault{Kind: kind.name, Begin: time.Now()}
				if err := kind.inject(laneCtx, t, random, &f); err != nil {
					return fmt.Errorf("%s: %w", kind.name, err)
				}
				t.note(f)
			}
			return nil
		})
	}
	if err := lanes.Wait(); err != nil {
		return err
	}
	sleep(ctx, s.calm)
	return ctx.Err()
}

func (t *trial) note(f audit.Fault) {
	if f.End.IsZero() {
		f.End = time.Now()
	}
	whom := f.Detail
	if f.Worker > 0 {
		whom = fmt.Sprint("worker ", f.Worker, " ", whom)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults = append(t.faults, f)
	fmt.Fprintf(t.out, "%s %5.1fs  %-18s  %s\n", f.Begin.Format("15:04:05.000"), f.End.Sub(f.Begin).Seconds(), f.Kind, whom)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Float64()*float64(most-least))
}
