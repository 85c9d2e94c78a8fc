package wire_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestTopicIDsAreTheBrokers(t *testing.T) {
	t.Parallel()
	b := retrytest.NewBroker(t)
	one, two := b.Topic("one", 3), b.Topic("two", 1)
	ids := must(connect(t, b.Cluster()).TopicIDs(t.Context(), one, b.Unique("absent"), two))(t)
	theirs := must(kadm.NewClient(franz(t, b.Cluster())).ListTopics(t.Context(), one, two))(t)
	if len(ids) != 2 || ids[one] == ids[two] || ids[one].UUID != theirs[one].ID || ids[two].UUID != theirs[two].ID || ids[one].Cluster == "" {
		t.Fatalf("got %x, and franz-go has %v", ids, theirs)
	}
}
