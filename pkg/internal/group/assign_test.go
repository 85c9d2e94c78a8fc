package group

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func claimant(id string, generation int32, claims ...int32) candidate {
	return candidate{id: id, subscription: subscription{
		topics: []string{"t"}, claims: partitionsByTopic{"t": claims}, generation: generation, ours: true,
	}}
}

func TestAssign(t *testing.T) {
	t.Parallel()
	static := claimant("z", 1)
	static.instanceID = "pod-0"
	tests := []struct {
		name, protocol string
		count          int32
		members        []candidate
		want           [][]int32
		rejoin         []bool
	}{
		{"range is Java's, static members first", protocolRange, 7,
			[]candidate{claimant("b", 1), static, claimant("a", 1)},
			[][]int32{{5, 6}, {0, 1, 2}, {3, 4}}, []bool{false, false, false}},
		{"range withholds what is still running", protocolRange, 4,
			[]candidate{claimant("a", 1, 0, 1, 2), claimant("b", -1)},
			[][]int32{{0, 1}, {3}}, []bool{true, false}},
		{"a moving partition goes to nobody at first", protocolCooperative, 4,
			[]candidate{claimant("a", 1, 0, 1, 2, 3), claimant("b", -1)},
			[][]int32{{0, 1}, nil}, []bool{true, false}},
		{"the later generation's claim wins", protocolCooperative, 2,
			[]candidate{claimant("a", 3, 0), claimant("b", 5, 0)},
			[][]int32{{1}, {0}}, []bool{true, false}},
		{"equal claims both lose", protocolCooperative, 1,
			[]candidate{claimant("a", 5, 0), claimant("b", 5, 0)},
			[][]int32{nil, nil}, []bool{true, true}},
		{"claims on partitions that do not exist are ignored", protocolCooperative, 2,
			[]candidate{claimant("a", 5, -1, 1, 1, 9)},
			[][]int32{{0, 1}}, []bool{true}},
		{"a missing topic assigns nothing", protocolCooperative, 0,
			[]candidate{claimant("a", 1)},
			[][]int32{nil}, []bool{false}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			for i, a := range assign(tt.protocol, tt.members, map[string]int32{"t": tt.count}) {
				if !slices.Equal(a.partitions["t"], tt.want[i]) || a.note.rejoin != tt.rejoin[i] {
					t.Errorf("%s got %v, rejoin %t; want %v, %t", tt.members[i].id, a.partitions["t"], a.note.rejoin, tt.want[i], tt.rejoin[i])
				}
			}
		})
	}
}

func TestWidenWaitsForASettledGroupOfOurs(t *testing.T) {
	t.Parallel()
	narrow := func(claims ...int32) candidate {
		c := claimant("a", 1, claims...)
		c.narrow = true
		return c
	}
	foreign := candidate{id: "b", subscription: subscription{topics: []string{"t"}}}
	for name, tt := range map[string]struct {
		members []candidate
		trusted string
	}{
		"settled":         {[]candidate{narrow(0), claimant("b", 1)}, "a"},
		"already widened": {[]candidate{claimant("a", 1, 0), claimant("b", 1)}, ""},
		"draining":        {[]candidate{narrow(0, 1), claimant("b", 1)}, ""},
		"mixed":           {[]candidate{narrow(0), foreign}, ""},
	} {
		result := assign(protocolCooperative, tt.members, map[string]int32{"t": 2})
		widen(tt.members, result, "a")
		if got := result[0].note.trusted; got != tt.trusted {
			t.Errorf("%s: trusted is %q, want %q", name, got, tt.trusted)
		}
	}
}

func TestAssignSpreadsSmallTopicsOverMembers(t *testing.T) {
	t.Parallel()
	sub := subscription{topics: []string{"a", "b", "c"}}
	members := []candidate{{id: "x", subscription: sub}, {id: "y", subscription: sub}, {id: "z", subscription: sub}}
	for _, a := range assign(protocolCooperative, members, map[string]int32{"a": 1, "b": 1, "c": 1}) {
		if len(a.partitions) != 1 {
			t.Errorf("a member got %v, want one topic", a.partitions)
		}
	}
}

// Groups churn at random. After every change, two generations must give a safe,
// complete and even assignment, and a third must change nothing.
func TestAssignProperties(t *testing.T) {
	t.Parallel()
	topics := []string{"a", "b", "c", "missing"}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		counts := map[string]int32{"a": rng.Int32N(50), "b": rng.Int32N(5), "c": 12}
		var members []candidate
		for step := range 15 {
			switch change := rng.IntN(5); {
			case change == 0 && len(members) > 0:
				i := rng.IntN(len(members))
				members = slices.Delete(members, i, i+1)
			case change == 1:
				counts["a"] += rng.Int32N(5)
			default:
				c := candidate{id: fmt.Sprint(rng.Uint32())}
				for range 1 + rng.IntN(3) {
					c.topics = append(c.topics, topics[rng.IntN(len(topics))])
				}
				members = append(members, c)
			}
			protocol := []string{protocolCooperative, protocolCooperative, protocolRange}[rng.IntN(3)]
			if err := checkRebalance(protocol, members, counts); err != nil {
				t.Fatalf("seed %d, step %d, %s: %v", seed, step, protocol, err)
			}
		}
	}
}

func checkRebalance(protocol string, members []candidate, counts map[string]int32) error {
	before := slices.Clone(members)
	for round := range 3 {
		result := assign(protocol, members, counts)
		if err := checkSafe(members, result); err != nil {
			return err
		}
		for i, a := range result {
			if round == 2 && !reflect.DeepEqual(members[i].claims, a.partitions) {
				return fmt.Errorf("a third generation changed %v to %v", members[i].claims, a.partitions)
			}
			members[i].claims = a.partitions
		}
	}
	for topic, indexes := range subscribers(members) {
		count, total, kept := int(counts[topic]), 0, 0
		smaller, larger := count/len(indexes), count%len(indexes)
		keepable := 0
		for _, i := range indexes {
			had, has := before[i].claims[topic], members[i].claims[topic]
			if len(has) != smaller && len(has) != smaller+1 {
				return fmt.Errorf("one of %d members has %d of %d partitions", len(indexes), len(has), count)
			}
			total += len(has)
			kept += len(had) - len(without(had, has))
			keepable += min(len(had), smaller)
			if len(had) > smaller && larger > 0 {
				keepable, larger = keepable+1, larger-1
			}
		}
		if total != count {
			return fmt.Errorf("%d of %d partitions are assigned", total, count)
		}
		if protocol == protocolCooperative && kept != keepable {
			return fmt.Errorf("%d partitions stayed put, but %d could have", kept, keepable)
		}
	}
	return nil
}

// checkSafe requires that a partition be running on, or assigned to, one subscriber at most.
func checkSafe(members []candidate, result []assignment) error {
	holders := map[string]int{}
	for i, c := range members {
		for _, held := range []partitionsByTopic{c.claims, result[i].partitions} {
			for topic, partitions := range held {
				for _, p := range partitions {
					name := fmt.Sprint(topic, "-", p)
					if other, ok := holders[name]; ok && other != i {
						return fmt.Errorf("%s has two owners", name)
					}
					if !slices.Contains(c.topics, topic) {
						return fmt.Errorf("%s went to a subscriber of %v", name, c.topics)
					}
					holders[name] = i
				}
			}
		}
	}
	return nil
}
