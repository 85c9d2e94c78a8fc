package topology_test

import (
	"math"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/topology"
)

func TestSchedules(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	equal(t, "fixed", topology.Fixed(time.Second, 3), seconds(1, 1, 1))
	equal(t, "none is not the default", topology.Fixed(time.Second, 0), []time.Duration{})
	equal(t, "capped", topology.Exponential(time.Second, 2, 5*time.Second, 5), seconds(1, 2, 4, 5, 5))
	equal(t, "first above the cap", topology.Exponential(time.Minute, 2, time.Second, 2), seconds(1, 1))
	equal(t, "whole milliseconds", topology.Exponential(101*ms, 1.5, 0, 3), []time.Duration{101 * ms, 151 * ms, 226 * ms})
	equal(t, "no overflow", topology.Exponential(time.Hour, 1e300, 0, 3)[2], topology.MaxDelay)

	r := orders()
	r.Delays, r.InPlace = topology.Fixed(time.Second, math.MaxInt), topology.Exponential(time.Second, -2, 0, 2)
	equal(t, "refused", fields(t, r.Validate()), "Route.Delays Route.InPlace[1]")
}
