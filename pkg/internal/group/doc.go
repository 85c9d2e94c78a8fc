// Package group makes one consumer of one topic a member of a Kafka consumer
// group, over the classic protocol.
//
// A member offers cooperative-sticky, then range, in the Java client's wire
// format, so it can share a group with other clients whichever of them leads.
//
// # One owner at a time
//
// Under range a member gives up everything before it joins. Under
// cooperative-sticky it keeps its partitions through the join, and the leader
// hands a partition on only once nobody claims it. The hazard lies between the
// two: the broker picks the protocol after the members have joined, and another
// client's range assignor ignores claims. So a member that keeps partitions
// offers cooperative-sticky alone. If the broker refuses that, because a client
// that knows only range has come, it gives up everything and offers both.
//
// Left at that, the broker would never admit such a client. So once a group that
// is all ours has settled, its leader calls for one more generation, straight
// away, in which everyone offers both. That is safe, as our leader honours claims
// under range too. Should it vanish during that very join, and the group turn to
// range under another, the partitions are reported lost as soon as the join answers.
//
// A client that knows only range is therefore refused during a rebalance, and while
// the group mixes ours with a third client under cooperative-sticky.
package group
