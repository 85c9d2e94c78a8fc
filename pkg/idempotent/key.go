package idempotent

import (
	"context"
	"crypto/sha256"
	"encoding/binary"

	"github.com/google/uuid"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

// event is what happens once. Stores compare only its key, which is why no
// database's collation or length limit can merge two IDs.
type event struct {
	key              string
	group, topic, id string
}

// newEvent derives the key. Rows and providers hold keys made by earlier
// releases, so the derivation must never change.
func newEvent(group, topic, id string) event {
	parts := make([]byte, 0, 3*8+len(group)+len(topic)+len(id))
	for _, part := range [...]string{group, topic, id} {
		parts = append(binary.BigEndian.AppendUint64(parts, uint64(len(part))), part...)
	}
	const customVersion = 8
	key := uuid.NewHash(sha256.New(), uuid.Nil, parts, customVersion)
	return event{key: key.String(), group: group, topic: topic, id: id}
}

type keysInContext struct{}

// Key returns the idempotency key to send to a provider: a UUID derived from
// the group, the origin topic and the ID, the same for every delivery of the
// event. It returns "" unless this package passed ctx and m to the handler.
func Key(ctx context.Context, m *retry.Message) string {
	keys, _ := ctx.Value(keysInContext{}).(map[*retry.Message]string)
	return keys[m]
}
