//go:build realkafka

package spring

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-kafka/reprise/topology"
)

// awaitShare waits until these instances, and no others, each own part of the stage and together all of it. It returns
// the group's assignor.
func (r *rig) awaitShare(s topology.Stage, instances ...*instance) (assignor string) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(len(instances), " instances to share ", s.Topic), func() bool {
		groups, _ := kadm.NewClient(r.client).DescribeGroups(r.t.Context(), s.Group) // after an error it is empty
		group := groups[s.Group]
		var owners []string
		for _, member := range group.Members {
			if assigned, ok := member.Assigned.AsConsumer(); ok {
				for _, topic := range assigned.Topics {
					if topic.Topic == s.Topic {
						owners = append(owners, slices.Repeat([]string{member.ClientID}, len(topic.Partitions))...)
					}
				}
			}
		}
		assignor = group.Protocol
		idle := func(i *instance) bool { return !slices.ContainsFunc(owners, i.is) }
		return group.State == "Stable" && len(owners) == partitions && !slices.ContainsFunc(instances, idle) &&
			len(slices.Compact(owners)) == len(instances)
	})
	return assignor
}

// is reports whether a client ID is the instance's. Spring adds a suffix for each consumer.
func (i *instance) is(clientID string) bool { return strings.HasPrefix(clientID, i.name) }

// awaitCommits waits, stage after stage, until its group has committed all that its topic holds.
func (r *rig) awaitCommits(stages ...topology.Stage) {
	r.t.Helper()
	admin := kadm.NewClient(r.client)
	for _, s := range stages {
		ends, err := admin.ListEndOffsets(r.t.Context(), s.Topic)
		must(r.t, err)
		must(r.t, ends.Error())
		for partition, end := range ends[s.Topic] {
			eventually(r.t, fmt.Sprintf("a commit of %s-%d@%d", s.Topic, partition, end.Offset), func() bool {
				commits, _ := admin.FetchOffsets(r.t.Context(), s.Group) // after an error it is empty
				commit, _ := commits.Lookup(s.Topic, partition)
				return max(commit.At, 0) >= end.Offset
			})
		}
	}
}
