//go:build realkafka

package retry_test

import "testing"

// Unlike Kafka, the embedded broker rebalances when a static member returns without the claims of its last join.
func TestStaticMembersRestartInTurnWithNoRebalance(t *testing.T) {
	t.Parallel()
	checkStaticRestarts(t, "leader", "follower")
}
