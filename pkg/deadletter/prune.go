package deadletter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
)

// PruneOptions adjusts Prune.
//
// A record that names no group is open for every group that has not resolved it.
// Those are the route's own, all that have committed on the main topic, all that
// a dead letter or a mark names, and Groups.
type PruneOptions struct {
	DryRun       bool
	Groups       []string // more groups that read the main topic, though they may never have run
	IgnoreGroups []string // groups with no claim on records that name none; one that names them still stops the prune
}

// Pruned is what Prune deleted from one partition, or would delete.
type Pruned struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      int64  `json:"from"` // the first offset before
	To        int64  `json:"to"`   // the first offset after
	Records   int    `json:"records"`

	// The rest says why the record at To stays. It is empty if there is none.
	OpenFor    []string `json:"open_for,omitempty"`    // the groups that have not resolved it
	NoGroup    bool     `json:"no_group,omitempty"`    // it names no group
	OtherTopic string   `json:"other_topic,omitempty"` // it comes from this other main topic
}

// Prune deletes, for good, each partition's records up to the first that is open
// for any group, this route's or not. The marks stay, as the audit trail.
// With an error, it returns the partitions that it had finished.
func (s *Store) Prune(ctx context.Context, o PruneOptions) ([]Pruned, error) {
	q, err := s.search(ctx, Selection{Filter: Filter{State: AllDead}})
	if err != nil {
		return nil, err
	}
	claimants := sync.OnceValues(func() ([][]string, error) { return q.claimants(ctx, o) })
	pruned := []Pruned{}
	for _, src := range q.sources {
		p, last, err := q.resolvedPrefix(ctx, src, claimants)
		if err == nil && !o.DryRun && p.Records > 0 {
			err = q.deleteBefore(ctx, src, p.To, last)
		}
		if err != nil {
			return pruned, err
		}
		pruned = append(pruned, p)
	}
	return pruned, nil
}

var errOpen = errors.New("an open record")

// resolvedPrefix reads every record that it passes, since only the record says whose it is.
// It returns the last of them too.
func (q *search) resolvedPrefix(ctx context.Context, src *source, claimants func() ([][]string, error)) (Pruned, anchor, error) {
	p := Pruned{Topic: src.topic, Partition: src.partition, From: src.from(), To: src.to()}
	var index markIndex
	var last anchor
	err := q.read(ctx, src, src.span, func(b *batch.Block) error {
		index.reset(src.marks, b)
		i := 0
		for ; i < b.Len(); i++ {
			if p.OtherTopic = q.otherTopic(src, b.Headers(i)); p.OtherTopic != "" {
				break
			}
			group, _ := envelope.Peek(b.Headers(i))
			if len(group) > 0 && index.find(b.Offset(i), string(group)) == nil {
				p.OpenFor = []string{string(group)}
			} else if len(group) == 0 {
				groups, err := claimants()
				if err != nil {
					return err
				}
				for _, names := range groups {
					if index.find(b.Offset(i), names...) == nil {
						p.OpenFor, p.NoGroup = append(p.OpenFor, names[0]), true
					}
				}
			}
			if len(p.OpenFor) > 0 {
				break
			}
		}
		if p.Records += i; i > 0 {
			last = anchorOf(b.Record(i - 1))
		}
		if i < b.Len() {
			p.To = b.Offset(i)
			return errOpen
		}
		return nil
	})
	if errors.Is(err, errOpen) {
		err = nil
	}
	if p.Records == 0 && len(p.OpenFor) == 0 && p.OtherTopic == "" {
		p.To = p.From // nothing but transaction markers, which stay
	}
	return p, last, err
}

// claimants returns, for each group that a record without a group is waiting for, its names.
func (q *search) claimants(ctx context.Context, o PruneOptions) ([][]string, error) {
	committed, err := q.groupsOn(ctx, q.route.Topic)
	if err != nil {
		return nil, err
	}
	others := map[string][]string{}
	for _, group := range slices.Concat(committed, o.Groups) {
		others[group] = []string{group}
	}
	for _, src := range q.sources {
		for _, m := range src.marks {
			others[m.Groups[0]] = m.Groups
		}
		err := q.read(ctx, src, src.span, func(b *batch.Block) error {
			for i := range b.Len() {
				if group, _ := envelope.Peek(b.Headers(i)); len(group) > 0 && others[string(group)] == nil && q.otherTopic(src, b.Headers(i)) == "" {
					others[string(group)] = []string{string(group)}
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	claimants := [][]string{q.groups}
	for _, group := range slices.Sorted(maps.Keys(others)) {
		if !q.route.Owns(group) && !slices.Contains(o.IgnoreGroups, group) {
			claimants = append(claimants, others[group])
		}
	}
	return claimants, nil
}
