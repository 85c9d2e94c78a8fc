// Package hold is the store behind strict order: a compacted topic with an entry for each record that waits, and an
// index of those entries by key. docs/formats.md specifies the format.
package hold

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

const (
	version = 1
	idSize  = 17
)

// ErrFormat is wrapped by the error for a record in a hold topic that this release cannot read.
var ErrFormat = errors.New("not an entry that this release of reprise can read")

// Key stands for a record's key. The hash is cryptographic because keys are often chosen by outsiders, and after a crash
// a key that collides with a blocked one would have its records taken for that one's.
type Key uint64

// KeyOf returns the Key of a record's key.
func KeyOf(key []byte) Key {
	sum := sha256.Sum256(key)
	return Key(binary.BigEndian.Uint64(sum[:]))
}

// ID names an entry. Seq orders the entries of one key.
type ID struct {
	Key Key
	Seq int64
}

// Put returns the record that stores r, retry headers included, as entry id. It replaces an earlier one.
func Put(id ID, r batch.Record) batch.Record {
	stored := Delete(id, r.Time)
	stored.Value = batch.AppendBody(make([]byte, 0, len(r.Key)+len(r.Value)+len(r.Headers.Bytes)+16), r)
	return stored
}

// Delete returns the tombstone of entry id.
func Delete(id ID, millis int64) batch.Record {
	key := append(make([]byte, 0, idSize), version)
	key = binary.BigEndian.AppendUint64(key, uint64(id.Key))
	key = binary.BigEndian.AppendUint64(key, uint64(id.Seq))
	return batch.Record{Time: millis, Key: key}
}

// Parse reverses Put and Delete; live is false for a tombstone. The record has the entry's offset and time, and aliases
// it.
func Parse(stored batch.Record) (id ID, r batch.Record, live bool, err error) {
	if len(stored.Key) != idSize || stored.Key[0] != version {
		return id, r, false, fmt.Errorf("offset %d is %w", stored.Offset, ErrFormat)
	}
	id = ID{Key(binary.BigEndian.Uint64(stored.Key[1:])), int64(binary.BigEndian.Uint64(stored.Key[9:]))}
	if stored.Value == nil {
		return id, r, false, nil
	}
	if r, err = batch.ParseBody(stored.Value); err != nil {
		return id, r, false, fmt.Errorf("offset %d is %w: %w", stored.Offset, ErrFormat, err)
	}
	r.Offset, r.Time = stored.Offset, stored.Time
	return id, r, true, nil
}
