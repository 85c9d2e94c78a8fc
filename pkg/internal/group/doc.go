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
// offers range only while the group is all ours and its leader, which honours
// claims under range too, is still there. Otherwise it offers
// cooperative-sticky alone, and if the broker refuses that, gives up everything
// and offers both. Should the leader vanish during the very join at which the
// group turns to range, the partitions are reported lost as soon as it answers.
//
// One consequence: while the group mixes ours with another client under
// cooperative-sticky, the broker may refuse a third that knows only range.
package group
