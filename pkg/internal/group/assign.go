package group

import (
	"cmp"
	"maps"
	"slices"
)

// candidate is a member as the leader sees it.
type candidate struct {
	id, instanceID string
	subscription
}

// In a list of members' indexes by partition, these stand for no single member.
const (
	nobody    = -1
	contested = -2
)

// assign shares each topic evenly among its own subscribers; result[i] is for
// members[i]. Under either protocol, a partition that must move goes to nobody
// while another member claims it: that member gives it up and joins again.
func assign(protocol string, members []candidate, counts map[string]int32) []assignment {
	result := make([]assignment, len(members))
	for i, c := range members {
		result[i].partitions = partitionsByTopic{}
		if c.ours && len(c.topics) == 1 {
			result[i].note = &note{count: counts[c.topics[0]]}
			result[i].partitions[c.topics[0]] = nil
		}
	}

	load := make([]int, len(members))
	byTopic := subscribers(members)
	for _, topic := range sortedKeys(byTopic) {
		owners := resolveClaims(members, topic, counts[topic])
		var targets []int
		if protocol == protocolCooperative {
			targets = stickyTargets(byTopic[topic], owners, load)
		} else {
			targets = rangeTargets(byTopic[topic], len(owners))
		}
		for partition, i := range targets {
			load[i]++
			if owners[partition] == nobody || owners[partition] == i {
				result[i].partitions[topic] = append(result[i].partitions[topic], int32(partition))
			}
		}
	}

	for i, c := range members {
		if a := result[i]; a.note != nil {
			a.note.rejoin = len(without(c.claims[c.topics[0]], a.partitions[c.topics[0]])) > 0
		}
	}
	return result
}

// widen asks for one more generation, in which every member offers range again
// without giving anything up. It does so only when that will be over at once: no
// other client is in the group, and nobody has a partition to drain.
func widen(members []candidate, result []assignment, leader string) {
	if !slices.ContainsFunc(members, func(c candidate) bool { return c.narrow }) ||
		slices.ContainsFunc(result, func(a assignment) bool { return a.note == nil || a.note.rejoin }) {
		return
	}
	for _, a := range result {
		a.note.rejoin, a.note.trusted = true, leader
	}
}

// subscribers lists each topic's members in the Java client's order: static
// ones first, by instance ID, so that their ranges survive a restart.
func subscribers(members []candidate) map[string][]int {
	byTopic := map[string][]int{}
	for i, c := range members {
		for _, topic := range c.topics {
			byTopic[topic] = append(byTopic[topic], i)
		}
	}
	for topic, indexes := range byTopic {
		slices.SortStableFunc(indexes, func(i, j int) int {
			a, b := members[i], members[j]
			if (a.instanceID == "") != (b.instanceID == "") {
				return cmp.Compare(b.instanceID, a.instanceID)
			}
			return cmp.Or(cmp.Compare(a.instanceID, b.instanceID), cmp.Compare(a.id, b.id))
		})
		byTopic[topic] = slices.Compact(indexes)
	}
	return byTopic
}

// resolveClaims gives each partition's owner: the claimant with the latest generation.
func resolveClaims(members []candidate, topic string, count int32) []int {
	owners := slices.Repeat([]int{nobody}, int(count))
	generations := make([]int32, count)
	for i, c := range members {
		for _, p := range c.claims[topic] {
			switch {
			case p < 0 || p >= count:
			case owners[p] == nobody || c.generation > generations[p]:
				owners[p], generations[p] = i, c.generation
			case owners[p] != i && c.generation == generations[p]:
				owners[p] = contested
			}
		}
	}
	return owners
}

// rangeTargets gives each member in turn a run of consecutive partitions.
func rangeTargets(members []int, count int) []int {
	targets := make([]int, 0, count)
	for rank, i := range members {
		targets = append(targets, slices.Repeat([]int{i}, share(rank, len(members), count))...)
	}
	return targets
}

// stickyTargets balances one topic with the fewest moves. The larger shares go
// to members that have one already, then to those with the least load so far.
func stickyTargets(members, owners, load []int) []int {
	owned := map[int]int{}
	for _, i := range owners {
		owned[i]++
	}
	smaller := len(owners) / len(members)
	surplus := func(i int) int { return max(0, min(1, owned[i]-smaller)) }
	ranked := slices.Clone(members)
	slices.SortStableFunc(ranked, func(i, j int) int {
		return cmp.Or(cmp.Compare(surplus(j), surplus(i)), cmp.Compare(load[i], load[j]))
	})
	room := map[int]int{}
	for rank, i := range ranked {
		room[i] = share(rank, len(members), len(owners))
	}

	targets := slices.Clone(owners)
	var free []int
	for partition, i := range owners {
		if room[i] > 0 {
			room[i]--
		} else {
			free = append(free, partition)
		}
	}
	for _, partition := range free {
		for room[ranked[0]] == 0 {
			ranked = ranked[1:]
		}
		targets[partition] = ranked[0]
		room[ranked[0]]--
	}
	return targets
}

// share is how many of count partitions the member of that rank gets.
func share(rank, members, count int) int {
	if rank < count%members {
		return count/members + 1
	}
	return count / members
}

// without returns the partitions in a that are not in b, sorted and distinct.
func without(a, b []int32) []int32 {
	left := make(map[int32]struct{}, len(a))
	for _, p := range a {
		left[p] = struct{}{}
	}
	for _, p := range b {
		delete(left, p)
	}
	return sortedKeys(left)
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
