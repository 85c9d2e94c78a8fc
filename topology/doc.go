// Package topology names a route's topics and consumer groups, and provisions the topics.
//
// A [Route] is a main topic, the group that consumes it and a retry schedule. Its methods are the only source of
// names. [Inspect] reads what a [Cluster] has, [NewPlan] compares that with what the route needs, and [Plan.Apply]
// adds the difference. [Provision] is the cautious form of those three steps that a consumer runs at startup.
//
// Nothing here deletes a topic, removes a partition or shortens a retention.
package topology
