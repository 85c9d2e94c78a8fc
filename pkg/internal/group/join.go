package group

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/syncgroup"
)

// maxPartitions bounds a partition count taken on another member's word.
const maxPartitions = 1 << 20

// outcome is the result of one try at JoinGroup and SyncGroup.
type outcome struct {
	as         identity
	err        error
	partitions []int32
	baseline   map[string]int32
	trusted    string
	rejoin     bool // the group needs another generation straight away
}

// join takes the member into the next generation, claiming what v says that it owns.
func (m *Member) join(ctx context.Context, v view) outcome {
	// Read before the join, the count is a safe baseline under any leader.
	counts, err := m.partitionCounts(ctx, m.cfg.Topic)
	if err != nil {
		return outcome{as: v.identity, err: err}
	}
	sub := subscription{
		topics:     []string{m.cfg.Topic},
		claims:     partitionsByTopic{},
		generation: v.generation,
		count:      counts[m.cfg.Topic],
		narrow:     len(v.owned) > 0 && v.trusted == "", // the package comment says why
	}
	if len(v.owned) > 0 {
		sub.claims[m.cfg.Topic] = v.owned
	}

	as, res, err := m.joinGroup(ctx, v.identity, sub)
	if err != nil {
		return outcome{as: as, err: err}
	}
	as = m.state.joined(as, res.MemberID, res.GenerationID, res.ProtocolName, res.LeaderID)

	var assignments []syncgroup.RequestAssignment
	if res.LeaderID == res.MemberID {
		if assignments, counts, err = m.lead(ctx, res); err != nil {
			return outcome{as: as, err: err}
		}
	}
	a, err := m.syncGroup(ctx, as, res.ProtocolName, assignments)
	if err != nil {
		return outcome{as: as, err: err}
	}

	o := outcome{as: as, partitions: a.partitions[m.cfg.Topic], baseline: counts}
	o.rejoin = len(without(v.owned, o.partitions)) > 0
	for topic := range a.partitions {
		// A static member that restarts with a new topic is handed its old assignment.
		o.rejoin = o.rejoin || topic != m.cfg.Topic
	}
	if a.note != nil {
		o.baseline[m.cfg.Topic] = a.note.count
		o.rejoin = o.rejoin || a.note.rejoin
		o.trusted = a.note.trusted
	}
	return o
}

func (m *Member) joinGroup(ctx context.Context, as identity, sub subscription) (identity, *joingroup.Response, error) {
	protocols := []joingroup.RequestProtocol{{Name: protocolCooperative, Metadata: sub.encode(protocolCooperative)}}
	if !sub.narrow {
		protocols = append(protocols, joingroup.RequestProtocol{Name: protocolRange, Metadata: sub.encode(protocolRange)})
	}
	timeout := m.cfg.RebalanceTimeout + requestTimeout
	if as.generation == noGeneration {
		// There are no heartbeats yet to expose a dead connection, so ask afresh now and then.
		timeout = m.cfg.SessionTimeout + requestTimeout
	}
	send := func(ctx context.Context) (*joingroup.Response, error) {
		return ask(ctx, &m.coordinator, timeout, &joingroup.Request{
			GroupID:            m.cfg.Group,
			SessionTimeoutMS:   milliseconds(m.cfg.SessionTimeout),
			RebalanceTimeoutMS: milliseconds(m.cfg.RebalanceTimeout),
			MemberID:           as.id,
			GroupInstanceID:    m.cfg.InstanceID,
			ProtocolType:       protocolType,
			Protocols:          protocols,
		}, func(res *joingroup.Response) int16 { return res.ErrorCode })
	}

	first := ctx
	if as.id == "" && m.cfg.InstanceID == "" {
		// This request only fetches an ID. Abandoned, that ID could not leave,
		// and would hold up the group's next rebalance for a session.
		var cancel context.CancelFunc
		first, cancel = outlive(ctx)
		defer cancel()
	}
	began := time.Now()
	res, err := send(first)
	if errors.Is(err, kafka.MemberIDRequired) {
		as = m.state.identify(as, res.MemberID)
		res, err = send(ctx)
	}
	switch {
	case unreachable(err) && time.Since(began) >= timeout:
		err = kafka.RebalanceInProgress // if it is an outage instead, the next try will say so
	case errors.Is(err, kafka.InvalidSessionTimeout):
		err = fmt.Errorf("session timeout %s is outside the broker's group.min.session.timeout.ms and group.max.session.timeout.ms: %w", m.cfg.SessionTimeout, err)
	}
	return as, res, err
}

// lead computes every member's assignment, and returns the partition counts that it used.
func (m *Member) lead(ctx context.Context, res *joingroup.Response) ([]syncgroup.RequestAssignment, map[string]int32, error) {
	members := make([]candidate, len(res.Members))
	reported := map[string]int32{m.cfg.Topic: 0}
	for i, member := range res.Members {
		sub, err := decodeSubscription(member.Metadata)
		if err != nil {
			m.warn(err, "another member's subscription is unreadable, so it gets no partitions")
		}
		members[i] = candidate{id: member.MemberID, instanceID: member.GroupInstanceID, subscription: sub}
		for _, topic := range sub.topics {
			reported[topic] = max(reported[topic], min(sub.count, maxPartitions))
		}
	}
	seen, err := m.partitionCounts(ctx, sortedKeys(reported)...)
	if err != nil {
		return nil, nil, err
	}
	// For a topic that the leader may not describe, its subscribers' word stands.
	counts := reported
	maps.Copy(counts, seen)

	result := assign(res.ProtocolName, members, counts)
	if leaving := m.stopping() && m.cfg.InstanceID == ""; !leaving {
		widen(members, result, res.MemberID)
	}
	assignments := make([]syncgroup.RequestAssignment, len(members))
	for i, a := range result {
		assignments[i] = syncgroup.RequestAssignment{MemberID: members[i].id, Assignment: a.encode()}
	}
	return assignments, counts, nil
}

func (m *Member) syncGroup(ctx context.Context, as identity, protocol string, assignments []syncgroup.RequestAssignment) (assignment, error) {
	// A sync takes a moment, and the whole group may be waiting for it, so it is seen through.
	ctx, cancel := outlive(ctx)
	defer cancel()
	// But the broker refuses commits until the leader syncs, which one that has gone
	// never does. A member that is stopping joins again, since then it takes them.
	patient, release := outlive(m.stop)
	defer release()
	context.AfterFunc(patient, cancel)

	sent := time.Now()
	res, err := ask(ctx, &m.coordinator, m.cfg.RebalanceTimeout+requestTimeout, &syncgroup.Request{
		GroupID:         m.cfg.Group,
		GenerationID:    as.generation,
		MemberID:        as.id,
		GroupInstanceID: m.cfg.InstanceID,
		ProtocolType:    protocolType,
		ProtocolName:    protocol,
		Assignments:     assignments,
	}, func(res *syncgroup.Response) int16 { return res.ErrorCode })
	if err != nil {
		if patient.Err() != nil && unreachable(err) {
			err = kafka.RebalanceInProgress
		}
		return assignment{}, err
	}
	m.state.renew(as, sent)
	a, err := decodeAssignment(res.Assignments)
	if err != nil {
		return assignment{}, fmt.Errorf("reading the leader's assignment: %w", err)
	}
	return a, nil
}
