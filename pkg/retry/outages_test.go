package retry_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestLeadersAndCoordinatorsMayMove(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 3, 3)
	p := r.start(failFirst()).ready()
	for round := range int32(4) {
		for _, topic := range []string{r.topic, r.tier(0)} {
			for partition := range int32(3) {
				must(t, fake.MoveTopicPartition(topic, partition, (partition+round)%3))
			}
		}
		fake.RehashCoordinators()
		r.send(numbered(30, 3)...)
		p.awaitEvents(retry.Succeeded, 30*int(round+1))
	}
	equal(t, "calls", len(p.calls()), 2*120)
	equal(t, "problems", len(p.Stats().Problems), 0)
}

func TestABrokerMayLeaveForGood(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 3, 6)
	p := r.start(failFirst())
	r.send(numbered(60, 6)...)
	p.awaitEvents(retry.Succeeded, 60)

	must(t, fake.RemoveNode(fake.CoordinatorFor(r.cfg.Route.Group)))
	r.send(numbered(60, 6)...)
	p.awaitEvents(retry.Succeeded, 120)
}

func TestAnOutageAfterStartupIsShownAndWaitedOut(t *testing.T) {
	t.Parallel()
	r, fake := newFakeRig(t, 1, 1)
	p := r.start(succeed).ready()
	outage := refuse(fake, kmsg.Fetch, r.topic, kerr.LeaderNotAvailable)
	r.send(msg("k", "ends the poll"))
	contains(t, p.awaitProblem(retry.ProblemFetch).String(), r.topic+"-0", "Leader Not Available")

	r.send(msg("k", "during the outage"))
	outage.Remove()
	p.awaitEvents(retry.Succeeded, 2)
	p.awaitHealth()
}
