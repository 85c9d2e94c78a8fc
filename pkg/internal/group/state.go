package group

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
)

var errSessionExpired = errors.New("no contact with the group coordinator for a whole session timeout")

// identity is who a request claims to be, and how things stood when it was sent.
type identity struct {
	id         string
	generation int32
	term       int  // counts evictions: an answer from an earlier term means nothing
	joining    bool // between a first JoinGroup and a successful SyncGroup
}

// state is what a member knows of its standing. It does no I/O and runs no
// callback: it records what the Run loop must do, and wakes it.
type state struct {
	session time.Duration
	wake    chan struct{}

	mu sync.Mutex
	identity
	expires time.Time // the earliest that the broker could end the session; zero: none to lose
	rejoin  bool
	// fencedAt is when the instance ID was last taken away, and fenced says that it is lost for good.
	fencedAt time.Time
	fenced   bool

	protocol string           // chosen at the last join
	trusted  string           // the leader, if it has asked for range to be offered at the next join
	baseline map[string]int32 // the partition counts behind the assignment; replaced, never changed

	owned   map[int32]int // partition to tenure, which differs each time that it is assigned
	tenures int
	lost    []int32 // not yet reported
	lostTo  error
}

func newState(session time.Duration) *state {
	return &state{
		session:  session,
		wake:     make(chan struct{}, 1),
		identity: identity{generation: noGeneration},
		rejoin:   true,
		owned:    map[int32]int{},
	}
}

// lock first ends a session that has run out, so that whichever goroutine wakes
// first in a process that was frozen cannot act on it.
func (s *state) lock() {
	s.mu.Lock()
	if !s.expires.IsZero() && !time.Now().Before(s.expires) {
		s.evict(errSessionExpired)
	}
}

func (s *state) unlock() { s.mu.Unlock() }

func (s *state) current() identity {
	s.lock()
	defer s.unlock()
	return s.identity
}

// holdings returns the owned partitions with their tenures, and the identity that owns them.
func (s *state) holdings() (identity, map[int32]int) {
	s.lock()
	defer s.unlock()
	return s.identity, maps.Clone(s.owned)
}

// watched returns the partition counts to watch, which are none during a rebalance.
func (s *state) watched() (identity, map[string]int32) {
	s.lock()
	defer s.unlock()
	if s.joining || s.rejoin {
		return s.identity, nil
	}
	return s.identity, s.baseline
}

// rebalance asks for a new generation, unless one has begun since as.
func (s *state) rebalance(as identity) {
	s.lock()
	defer s.unlock()
	if as == s.identity && !as.joining && !s.rejoin {
		s.rejoin = true
		s.notify()
	}
}

// renew extends the session after the coordinator accepted a request. It counts
// from when that was sent, since the answer may have lain unread.
func (s *state) renew(as identity, sent time.Time) {
	s.lock()
	defer s.unlock()
	if expires := sent.Add(s.session); as.term == s.term && expires.After(s.expires) {
		if s.expires.IsZero() {
			s.notify()
		}
		s.expires = expires
	}
}

// observe acts on the error, if any, with which the coordinator answered as.
func (s *state) observe(as identity, err error) {
	if errors.Is(err, kafka.RebalanceInProgress) {
		s.rebalance(as)
		return
	}
	s.lock()
	defer s.unlock()
	if as.term != s.term {
		return
	}
	switch {
	case errors.Is(err, kafka.FencedInstanceID):
		// That need not be a rival: the broker also says so after a JoinGroup that reached it late, or
		// when a new coordinator loads an older member ID. Only a rival takes the ID back again.
		s.fenced = time.Since(s.fencedAt) < s.session
		s.id, s.fencedAt = "", time.Now()
		s.evict(err)
	case errors.Is(err, kafka.UnknownMemberId):
		s.id = ""
		s.evict(err)
	case errors.Is(err, kafka.IllegalGeneration) && as == s.identity && !as.joining:
		s.evict(err) // during a join, it says only that the answer is on its way
	}
}

// identify records the member ID that the broker wants the next join to carry.
func (s *state) identify(as identity, id string) identity {
	s.lock()
	defer s.unlock()
	as.id = id
	if as.term == s.term {
		s.id = id
	}
	return as
}

// joined moves to the generation that a JoinGroup answered with. It first gives
// up the partitions if they could be another's by then, so that no commit for
// them ever carries that generation.
func (s *state) joined(as identity, id string, generation int32, protocol, leader string) identity {
	s.lock()
	defer s.unlock()
	if as.term != s.term {
		return as
	}
	switch {
	case generation != s.generation && generation != s.generation+1:
		s.lose(fmt.Errorf("the group went from generation %d to %d without this member", s.generation, generation))
	case protocol != protocolCooperative && leader != id && leader != s.trusted:
		s.lose(fmt.Errorf("the group turned to %s assignment under a new leader", protocol))
	}
	s.id, s.generation, s.protocol, s.trusted = id, generation, protocol, ""
	return s.identity
}

// release forgets partitions whose owner has finished with them.
func (s *state) release(partitions []int32) {
	s.lock()
	defer s.unlock()
	for _, p := range partitions {
		delete(s.owned, p)
	}
}

// synced adopts a generation's assignment and returns how it differs from what
// is owned. The removed partitions stay owned until they are released.
func (s *state) synced(o outcome) (added, removed []int32, ok bool) {
	s.lock()
	defer s.unlock()
	// After a loss that is still to be reported, the member just joins again.
	if o.as.term != s.term || len(s.lost) > 0 {
		return nil, nil, false
	}
	owned := sortedKeys(s.owned)
	added, removed = without(o.partitions, owned), without(owned, o.partitions)
	s.tenures++
	for _, p := range added {
		s.owned[p] = s.tenures
	}
	s.joining, s.rejoin = false, o.rejoin || len(removed) > 0
	s.trusted, s.baseline = o.trusted, o.baseline
	return added, removed, true
}

// evict ends the term. The caller holds the lock, as for lose and notify.
func (s *state) evict(cause error) {
	s.lose(cause)
	s.identity = identity{id: s.id, generation: noGeneration, term: s.term + 1}
	s.expires, s.rejoin, s.trusted = time.Time{}, true, ""
	s.notify()
}

func (s *state) lose(cause error) {
	if len(s.owned) == 0 {
		return
	}
	s.lost, s.lostTo = slices.Concat(s.lost, sortedKeys(s.owned)), cause
	clear(s.owned)
	s.notify()
}

func (s *state) notify() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// view is a consistent copy of the state, for the Run loop to act on.
type view struct {
	identity
	expires           time.Time
	rejoin, fenced    bool
	protocol, trusted string
	owned, lost       []int32
	lostTo            error
}

// next returns the view. It reports each lost partition once.
func (s *state) next() view {
	s.lock()
	defer s.unlock()
	v := view{
		identity: s.identity, expires: s.expires, rejoin: s.rejoin, fenced: s.fenced,
		protocol: s.protocol, trusted: s.trusted, owned: sortedKeys(s.owned), lost: s.lost, lostTo: s.lostTo,
	}
	s.lost = nil
	return v
}

// beginJoin marks a join as under way, and returns the identity for it: as, if
// nothing has happened since.
func (s *state) beginJoin(as identity) identity {
	s.lock()
	defer s.unlock()
	as.joining = true
	if as.term == s.term {
		s.joining = true
	}
	return as
}
