package group

import (
	"context"
	"slices"

	"github.com/reprise-kafka/reprise/pkg/internal/wire"
)

// Census is who reads one topic in a group, as seen from outside it.
type Census struct {
	Members int
	// Foreign says that there are members, and that none is of this package.
	Foreign bool
	// Unknown says that the group uses Kafka's newer consumer protocol, whose members kafka-go cannot list.
	Unknown bool
}

// TakeCensus counts the group's members that subscribe to the topic. During a rebalance the broker does not tell
// subscriptions; then all members count, unless the group has committed only on other topics and is not the topic's own.
func TakeCensus(ctx context.Context, client *wire.Client, group, topic string, own bool) (Census, error) {
	described, err := client.DescribeGroup(ctx, group)
	if err != nil {
		return Census{}, err
	}
	var census Census
	var silent, foreign int
	for _, member := range described.Members {
		switch s, err := decodeSubscription(member.MemberMetadata); {
		case err != nil:
			silent++
		case slices.Contains(s.topics, topic):
			census.Members++
			if !s.ours {
				foreign++
			}
		}
	}
	dead := described.GroupState == "Dead"
	if dead || silent > 0 && !own {
		commits, err := client.Committed(ctx, group, topic)
		if err != nil || len(commits) == 0 {
			return census, err
		}
	}
	census.Members += silent
	census.Foreign, census.Unknown = dead || foreign > 0 && foreign == census.Members, dead
	return census, nil
}
