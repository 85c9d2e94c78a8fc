package group

import "bytes"

const (
	protocolType        = "consumer"
	protocolCooperative = "cooperative-sticky"
	protocolRange       = "range"

	noGeneration int32 = -1

	// signature opens our part of the user data in subscriptions and assignments.
	// Later releases may append fields; any other change needs a new signature.
	signature = "reprise1"
)

// subscription is what a member tells the leader.
type subscription struct {
	topics     []string
	claims     partitionsByTopic // what it is still running
	generation int32             // when the claims last held
	ours       bool              // written by this package
	count      int32             // ours only: the partitions that it sees in its topic
	narrow     bool              // ours only: it does not offer range
}

// encode writes the user data as: the generation (where Java clients before 3.4
// look for it), the signature, the count, narrow and the claims.
func (s subscription) encode(protocol string) []byte {
	user := append(appendInt32(nil, s.generation), signature...)
	user = appendPartitions(appendFlag(appendInt32(user, s.count), s.narrow), s.claims)

	// A kafka-go leader, which knows only range, refuses any field after the user data.
	var version int16
	if protocol == protocolCooperative {
		version = 2
	}
	b := appendBytes(appendArray(appendInt16(nil, version), s.topics, appendString), user)
	if version == 0 {
		return b
	}
	return appendInt32(appendPartitions(b, s.claims), s.generation)
}

// decodeSubscription reads every version, ignoring fields newer than it knows.
func decodeSubscription(data []byte) (subscription, error) {
	r := &reader{rest: data}
	version := r.int16()
	s := subscription{topics: readArray(r, r.string), generation: noGeneration}
	user := &reader{rest: r.bytes()}

	if generation := user.int32(); user.err == nil && len(user.rest) == 0 {
		s.generation = generation
	} else if user.signed() {
		s.ours, s.generation = true, generation
		s.count, s.narrow, s.claims = user.int32(), user.flag(), user.partitions()
		if user.err != nil {
			return subscription{}, user.err
		}
	}
	// kafka-go says version 1 but stops here.
	if version >= 1 && len(r.rest) > 0 {
		s.claims = r.partitions()
		if version >= 2 {
			s.generation = r.int32()
		}
	}
	if r.err != nil {
		return subscription{}, r.err
	}
	return s, nil
}

// assignment is what the leader tells a member.
type assignment struct {
	partitions partitionsByTopic
	note       *note // nil unless both the leader and the member are ours
}

// note is our user data in an assignment. The broker hands it back to a static
// member that restarts, which so learns what its predecessor knew.
type note struct {
	count   int32  // the partitions that the leader saw in the member's topic
	rejoin  bool   // the leader needs another generation straight away
	trusted string // the leader's member ID, if that generation is for offering range again
}

func (a assignment) encode() []byte {
	var user []byte
	if a.note != nil {
		user = appendString(appendFlag(appendInt32([]byte(signature), a.note.count), a.note.rejoin), a.note.trusted)
	}
	return appendBytes(appendPartitions(appendInt16(nil, 0), a.partitions), user)
}

// decodeAssignment reads every version. No bytes at all assign nothing.
func decodeAssignment(data []byte) (assignment, error) {
	if len(data) == 0 {
		return assignment{}, nil
	}
	r := &reader{rest: data}
	r.int16() // the versions do not differ
	a := assignment{partitions: r.partitions()}
	if user := (&reader{rest: r.bytes()}); user.signed() {
		if n := (note{count: user.int32(), rejoin: user.flag(), trusted: user.string()}); user.err == nil {
			a.note = &n
		}
	}
	if r.err != nil {
		return assignment{}, r.err
	}
	return a, nil
}

func (r *reader) signed() bool { return bytes.Equal(r.take(len(signature)), []byte(signature)) }
