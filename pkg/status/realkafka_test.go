//go:build realkafka

package status_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/internal/progress"
	"github.com/reprise-kafka/reprise/pkg/status"
)

func TestAGroupOfTheNewerProtocolIsNotTakenForDead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.Produce(f.tier.Topic, retryDue(f.route.Group, f.ago(time.Hour)))
	f.commit(f.tier.Group, f.tier.Topic, 0, progress.Progress{})
	f.joinForeign(f.tier.Group, []string{f.tier.Topic}, kgo.ServerSideBalancer())
	report := f.read()
	// Kafka 3 has the protocol switched off, and the member then joins in the classic way.
	listed, err := kadm.NewClient(f.client()).ListGroupsByType(t.Context(), []string{"classic"})
	f.check(err)
	_, classic := listed[f.tier.Group]
	equal(t, "members unknown", report.Stages[1].MembersUnknown, !classic)
	equal(t, "problems", kinds(report), []status.ProblemKind{status.ProblemOverdue})
}

func TestACommitInsideAnOpenTransactionIsNoBacklog(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.Produce(f.route.Topic, retryDue("", f.ago(time.Hour)))
	producer := f.client(kgo.TransactionalID(f.Unique("tx")))
	f.check(producer.BeginTransaction())
	f.check(producer.ProduceSync(t.Context(), &kgo.Record{Topic: f.route.Topic}).FirstErr())
	f.commit(f.route.Group, f.route.Topic, 2, progress.Progress{})
	equal(t, "backlog", f.read().Stages[0].Backlog, 0)
	f.check(producer.EndTransaction(t.Context(), kgo.TryAbort))
}
