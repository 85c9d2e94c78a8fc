package deadletter

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// Mark says who resolved a dead letter, when and how.
type Mark struct {
	Action    State     `json:"action"` // Replayed or Dismissed
	By        string    `json:"by"`     // as the caller gave it: Kafka does not vouch for it
	At        time.Time `json:"at"`
	Note      string    `json:"note,omitempty"`
	Corrected bool      `json:"corrected,omitempty"` // replayed with another value
}

const markVersion = 1

// storedMark is one record of the marks topic: a Mark for a batch of dead
// letters in one partition. docs/formats.md has the format.
//
// Offsets alone cannot name records, since a topic that is made again reuses
// them. So a mark carries the fingerprint of its last record, and counts only
// while that record is there. Deleting a prefix takes that record last. Marks
// that were written against the same log share a Log name, so that one fetch, of
// the highest of their last records, vouches for all of them.
type storedMark struct {
	Version int `json:"v"`
	Mark
	Groups    []string `json:"groups"` // it covers records that name one of these, and for these, records that name none
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Ranges    spans    `json:"ranges"` // may run across other groups' records
	Count     int      `json:"count"`
	Log       string   `json:"log"`
	Last      string   `json:"last"`

	serial int64 // order of reading: a later mark wins
}

func (m *storedMark) bounds() span { return span{m.Ranges[0].from(), m.Ranges[len(m.Ranges)-1].to()} }

func (m *storedMark) anchor() anchor { return anchor{m.bounds().to() - 1, m.Last} }

// key differs between any two marks, so that compaction keeps the whole audit trail.
func (m *storedMark) key(nonce string) []byte {
	return fmt.Appendf(nil, "%s/%s/%s", Position{m.Topic, m.Partition, m.bounds().from()}, m.Groups[0], nonce)
}

// resolves reports whether the mark speaks for one of these groups.
func (m *storedMark) resolves(groups ...string) bool {
	return slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(m.Groups, g) })
}

// parseMark returns nil for a record that is no mark, which leaves dead letters
// open. Of a mark from a later release it returns only the version.
func parseMark(value []byte) *storedMark {
	var m storedMark
	err := json.Unmarshal(value, &m)
	if err != nil {
		var header struct {
			Version int `json:"v"`
		}
		_ = json.Unmarshal(value, &header) // if this fails too, the version stays 0
		m.Version = header.Version
	}
	if m.Version > markVersion {
		return &storedMark{Version: m.Version}
	}
	if err != nil || m.Version < 1 || m.Action != Replayed && m.Action != Dismissed || len(m.Groups) == 0 || len(m.Ranges) == 0 {
		return nil
	}
	var end int64
	for _, r := range m.Ranges {
		if r.from() < end || r.to() <= r.from() {
			return nil
		}
		end = r.to()
	}
	m.Ranges = slices.Clone(m.Ranges) // drops the decoder's spare capacity
	return &m
}

// anchor is a record by which a log can be recognized.
type anchor struct {
	offset      int64
	fingerprint string // "" if there is no such record
}

func anchorOf(r batch.Record) anchor {
	sum := sha256.New()
	sum.Write(binary.BigEndian.AppendUint64(nil, uint64(r.Time)))
	field := func(b []byte) {
		size := int32(len(b))
		if b == nil {
			size = -1
		}
		sum.Write(binary.BigEndian.AppendUint32(nil, uint32(size)))
		sum.Write(b)
	}
	field(r.Key)
	field(r.Value)
	for key, value := range r.Headers.All() {
		field(key)
		field(value)
	}
	return anchor{r.Offset, hex.EncodeToString(sum.Sum(nil)[:16])}
}
