package hold

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
)

// Unstored is the offset of an entry whose write is not yet acknowledged.
const Unstored = -1

// What a key and an entry cost in memory, with the map's and the caller's overhead.
const (
	keyBytes   = 176
	entryBytes = 20
)

// Index knows the entries of one partition, but not their contents. The zero value is empty. It is not safe for
// concurrent use.
type Index struct {
	queues  map[Key]*Queue
	entries int
	since   int64 // 0 until it is asked for
}

// Queue is the entries of a blocked key, oldest first. It is never empty while it is in its Index.
type Queue struct {
	Key Key
	// Due is when the first entry may be tried, and Since when the key was blocked, in milliseconds.
	Due, Since int64
	// Busy is the caller's, to mark a queue whose first entry it has taken up.
	Busy bool

	entries []entry
	// The main topic's offset of the last entry, and the latest timestamp there of any.
	lastOffset, lastTime int64
}

type entry struct{ seq, offset int64 }

// Keys returns the number of blocked keys.
func (x *Index) Keys() int { return len(x.queues) }

// Len returns the number of entries.
func (x *Index) Len() int { return x.entries }

// Size estimates the memory in use.
func (x *Index) Size() int { return len(x.queues)*keyBytes + x.entries*entryBytes }

// Since returns when the key that has been blocked longest was blocked, or 0.
func (x *Index) Since() int64 {
	if x.since == 0 {
		for _, q := range x.queues {
			x.since = min(cmp.Or(x.since, q.Since), q.Since)
		}
	}
	return x.since
}

// Queue returns a key's queue, or nil if the key is not blocked.
func (x *Index) Queue(key Key) *Queue { return x.queues[key] }

// All yields every queue.
func (x *Index) All() iter.Seq[*Queue] { return maps.Values(x.queues) }

// Append adds an Unstored entry for a record of the main topic, and blocks its key.
func (x *Index) Append(key Key, origin envelope.Origin, now int64) ID {
	id := ID{key, origin.Offset}
	if q := x.queues[key]; q != nil { // offsets go back if the main topic is made again
		id.Seq = max(id.Seq, q.entries[len(q.entries)-1].seq+1)
	}
	x.put(id, Unstored, origin, now)
	return id
}

// Stored notes where an entry was written last.
func (x *Index) Stored(id ID, offset int64) {
	if q := x.queues[id.Key]; q != nil {
		if i, ok := q.find(id.Seq); ok {
			q.entries[i].offset = offset
		}
	}
}

// Current reports whether the record at offset is the latest form of an entry that is still live.
func (x *Index) Current(id ID, offset int64) bool {
	q := x.queues[id.Key]
	if q == nil {
		return false
	}
	i, ok := q.find(id.Seq)
	return ok && q.entries[i].offset == offset
}

// Remove forgets an entry. Removing a key's last entry unblocks it.
func (x *Index) Remove(id ID) {
	q := x.queues[id.Key]
	if q == nil {
		return
	}
	switch i, ok := q.find(id.Seq); {
	case !ok:
		return
	case i == 0:
		q.entries, q.Due = q.entries[1:], 0
	default:
		q.entries = slices.Delete(q.entries, i, i+1)
	}
	x.entries--
	if len(q.entries) == 0 {
		delete(x.queues, id.Key)
		if q.Since == x.since {
			x.since = 0
		}
	}
	if x.entries == 0 {
		x.queues = nil // a map never shrinks
	}
}

// put adds an entry, or moves one that exists.
func (x *Index) put(id ID, offset int64, origin envelope.Origin, since int64) *Queue {
	q := x.queues[id.Key]
	if q == nil {
		if x.queues == nil {
			x.queues = map[Key]*Queue{}
		}
		q = &Queue{Key: id.Key, Since: since, lastTime: origin.Time}
		x.queues[id.Key] = q
	}
	i, ok := q.find(id.Seq)
	if !ok {
		q.entries = slices.Insert(q.entries, i, entry{seq: id.Seq})
		x.entries++
	}
	q.entries[i].offset = offset
	if i == len(q.entries)-1 {
		q.lastOffset = origin.Offset
	}
	q.Since, q.lastTime = min(q.Since, since), max(q.lastTime, origin.Time)
	x.since = min(x.since, q.Since)
	return q
}

// First returns the oldest entry and its offset in the hold topic.
func (q *Queue) First() (ID, int64) { return ID{q.Key, q.entries[0].seq}, q.entries[0].offset }

// Covers reports whether a record of the main topic has been seen before, so that it is either in the queue or was
// settled ahead of it. That happens when the main topic is read again after a crash. The timestamp tells such a record
// from one in a topic that was made again.
func (q *Queue) Covers(origin envelope.Origin) bool {
	return origin.Offset <= q.lastOffset && origin.Time <= q.lastTime
}

func (q *Queue) find(seq int64) (int, bool) {
	return slices.BinarySearchFunc(q.entries, seq, func(e entry, seq int64) int { return cmp.Compare(e.seq, seq) })
}
