package idempotent

import (
	"context"

	"github.com/reprise-kafka/reprise/pkg/internal/eventkey"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

// event is what happens once. Stores compare only its key, which is why no
// database's collation or length limit can merge two IDs.
type event struct {
	key              string
	group, topic, id string
}

func newEvent(group, topic, id string) event {
	return event{key: eventkey.Of(group, topic, id), group: group, topic: topic, id: id}
}

type keysInContext struct{}

// Key returns the idempotency key to send to a provider: a UUID derived from
// the group, the origin topic and the ID, the same for every delivery of the
// event. It returns "" unless this package passed ctx and m to the handler.
func Key(ctx context.Context, m *retry.Message) string {
	keys, _ := ctx.Value(keysInContext{}).(map[*retry.Message]string)
	return keys[m]
}
