package retry_test

import (
	"testing"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestAFailingRecordPassesEveryTierAndDies(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, soon, 2*soon)
	r.send(msg("k", "poison"))
	p := r.start(fail)

	dead := p.awaitEvents(retry.DeadLettered, 1)[0]
	equal(t, "reason", dead.Reason, retry.ReasonExhausted)
	equal(t, "dead letter", string(r.Await(r.topic+".DLT", 1)[0].Value), "poison")
	var path []string
	for i, c := range p.calls() {
		path = append(path, c.Position().Topic)
		equal(t, "attempt", c.Attempt(), i+1)
		equal(t, "ID", c.ID(), dead.Message.ID())
	}
	equalLists(t, "path", path, r.topic, r.topic+"-retry-0", r.topic+"-retry-1")
	for _, stage := range append(r.cfg.Route.Tiers(), r.cfg.Route.Main()) {
		r.awaitCommit(stage, 0, 1)
	}
}
