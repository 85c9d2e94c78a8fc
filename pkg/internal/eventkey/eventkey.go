// Package eventkey derives the idempotency key of an event.
package eventkey

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/google/uuid"
)

// Of returns a UUID for one group's handling of one event. Rows and providers hold keys made by earlier
// releases, so the derivation must never change.
func Of(group, topic, id string) string {
	parts := make([]byte, 0, 3*8+len(group)+len(topic)+len(id))
	for _, part := range [...]string{group, topic, id} {
		parts = append(binary.BigEndian.AppendUint64(parts, uint64(len(part))), part...)
	}
	const customVersion = 8
	return uuid.NewHash(sha256.New(), uuid.Nil, parts, customVersion).String()
}
