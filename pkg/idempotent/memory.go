package idempotent

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"
)

// Memory remembers events in this process, and forgets them when it exits. Use
// it in tests, or where one process consumes the topic and a rare repeat is
// acceptable. It is safe for concurrent use.
type Memory struct{ *guard }

// NewMemory returns a store for up to capacity events, at about 200 bytes each
// whatever the length of their IDs. When it is full it forgets the event that
// finished first. It never drops a live claim: if there is nothing else, new
// messages are postponed.
func NewMemory(capacity int, cfg Config) (*Memory, error) {
	err := cfg.validate()
	if capacity < 1 {
		err = errors.Join(err, problem("capacity", "%d holds nothing; give the number of events to remember", capacity))
	}
	if err != nil {
		return nil, err
	}
	store := &memoryStore{capacity: capacity, entries: map[string]*list.Element{}}
	return &Memory{&guard{cfg: cfg.withDefaults(), store: store}}, nil
}

type memoryStore struct {
	capacity int

	mu               sync.Mutex
	entries          map[string]*list.Element // of *entry, in one of the two lists
	claimed, settled list.List                // each with its oldest write in front
}

type entry struct {
	key     string
	owner   int64
	done    bool
	expires time.Time
}

func (s *memoryStore) claim(_ context.Context, events []event, owner int64, lease time.Duration) ([]claim, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()

	// Look first: making room for one event must not forget another of the batch.
	claims := make([]claim, len(events))
	for i, e := range events {
		claims[i].owner = owner
		if held := s.get(e.key); held != nil && held.expires.After(now) {
			claims[i] = claim{owner: held.owner, done: held.done, left: held.expires.Sub(now)}
		}
	}
	for i, e := range events {
		if claims[i].owner == owner && !claims[i].done && !s.put(now, &entry{key: e.key, owner: owner, expires: now.Add(lease)}) {
			claims[i] = claim{owner: noOwner}
		}
	}
	return claims, nil
}

func (s *memoryStore) finish(_ context.Context, events []event, owner int64, lifetime time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for _, e := range events {
		s.put(now, &entry{key: e.key, owner: owner, done: true, expires: now.Add(lifetime)})
	}
	return nil
}

func (s *memoryStore) release(_ context.Context, events []event, owner int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range events {
		if held := s.get(e.key); held != nil && held.owner == owner && !held.done {
			s.remove(held)
		}
	}
	return nil
}

func (s *memoryStore) get(key string) *entry { return entryOf(s.entries[key]) }

// put stores e, and reports whether there was room.
func (s *memoryStore) put(now time.Time, e *entry) bool {
	if old := s.get(e.key); old != nil {
		s.remove(old)
	}
	if len(s.entries) == s.capacity {
		victim := entryOf(s.claimed.Front())
		if victim == nil || victim.expires.After(now) {
			victim = entryOf(s.settled.Front())
		}
		if victim == nil {
			return false
		}
		s.remove(victim)
	}
	s.entries[e.key] = s.listFor(e).PushBack(e)
	return true
}

func (s *memoryStore) remove(e *entry) {
	s.listFor(e).Remove(s.entries[e.key])
	delete(s.entries, e.key)
}

func (s *memoryStore) listFor(e *entry) *list.List {
	if e.done {
		return &s.settled
	}
	return &s.claimed
}

func entryOf(element *list.Element) *entry {
	if element == nil {
		return nil
	}
	e, _ := element.Value.(*entry)
	return e
}
