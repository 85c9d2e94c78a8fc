package gate

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestDownShutsUntilAProbeSucceeds(t *testing.T) {
	g := New(8, false)
	earlier, first := g.Begin(0, 1), g.Begin(0, 1)
	if !g.Down(first, new(Suspicion), false) || !g.Shut() {
		t.Fatal("Down did not shut the gate and hold the record")
	}
	if g.Succeeded(0, earlier.Call); !g.Shut() {
		t.Fatal("a call from before the outage opened the gate")
	}
	var now int64
	for range 50 {
		if wait := time.Duration(g.ProbeAt() - now); wait > 5*time.Second {
			t.Fatalf("the next probe is %s away", wait)
		}
		now = g.ProbeAt()
		if !g.Down(g.Begin(now, 1), new(Suspicion), false) {
			t.Fatal("a probe spent an attempt")
		}
	}
	if time.Duration(now) < time.Minute {
		t.Fatalf("50 probes within %s", time.Duration(now))
	}
	for want := 2; want <= 8; want++ {
		if g.Succeeded(now, g.Begin(now, 1).Call); g.Shut() || g.Limit() != want {
			t.Fatalf("shut %v with limit %d, want a ramp at %d", g.Shut(), g.Limit(), want)
		}
	}
}

func TestDownIsTheRecordsOwnAfterAnotherSucceeds(t *testing.T) {
	t.Run("later", func(t *testing.T) {
		g, s := New(8, false), new(Suspicion)
		g.Down(g.Begin(0, 1), s, false)
		g.Succeeded(0, g.Begin(0, 1).Call)
		if g.Down(g.Begin(0, 1), s, false) || g.Shut() || g.Limit() != 8 {
			t.Fatal("one bad record held or slowed the route")
		}
	})
	t.Run("beside it, with no other traffic", func(t *testing.T) {
		g, s := New(8, false), new(Suspicion)
		bad, good := g.Begin(0, 1), g.Begin(0, 1)
		g.Down(bad, s, false)
		g.Succeeded(0, good.Call)
		if g.Down(g.Begin(0, 1), s, false) || g.Shut() {
			t.Fatal("one bad record held the route")
		}
	})
	t.Run("but not while others fail too", func(t *testing.T) {
		g, s := New(8, false), new(Suspicion)
		good, first := g.Begin(0, 1), g.Begin(0, 1)
		g.Down(first, s, false)
		g.Succeeded(0, good.Call)
		g.Down(g.Begin(0, 1), new(Suspicion), false)
		if !g.Down(g.Begin(0, 1), s, false) || !g.Down(g.Begin(0, 1), new(Suspicion), true) {
			t.Fatal("an outage cost an attempt")
		}
	})
	t.Run("in an earlier delivery", func(t *testing.T) {
		if g := New(8, false); g.Down(g.Begin(0, 1), new(Suspicion), true) || g.Shut() {
			t.Fatal("a record that was already found bad held the route")
		}
	})
}

func TestBreakerTripsOnManyKeys(t *testing.T) {
	for name, test := range map[string]struct {
		breaker      bool
		key          func(i uint64) uint64
		failingSince int64
		trips        bool
	}{
		"many keys":                    {true, func(i uint64) uint64 { return i }, 0, true},
		"many keys, each twice":        {true, func(i uint64) uint64 { return i / 2 }, 0, true},
		"few keys":                     {true, func(i uint64) uint64 { return i % (TripKeys - 1) }, 0, false},
		"retries from before success":  {true, func(i uint64) uint64 { return i }, 5, false},
		"retries from since a success": {true, func(i uint64) uint64 { return i }, 15, true},
		"switched off":                 {false, func(i uint64) uint64 { return i }, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := New(8, test.breaker)
			g.Succeeded(10, g.Begin(10, 1).Call)
			for i := range uint64(2 * TripKeys) {
				g.Failed(g.Begin(20, 1), new(Suspicion), test.key(i), test.failingSince, false)
			}
			if g.Shut() != test.trips {
				t.Fatalf("shut is %v", g.Shut())
			}
		})
	}
}

// The worst case for a breaker: bad records fail at once, and all the good ones are still running.
func TestQuickPoisonAmongSlowSuccessesNeverTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	g := New(4096, true)
	for range 200 {
		var slow []Call
		for range 4096 {
			if call := g.Begin(0, 1); random.IntN(10) > 0 {
				slow = append(slow, call.Call)
			} else if g.Failed(call, new(Suspicion), random.Uint64(), 0, false) {
				t.Fatal("the breaker tripped")
			}
		}
		for _, call := range slow {
			g.Succeeded(0, call)
		}
	}
}

func TestAnAnswerEndsAnOutageButATimeoutDoesNot(t *testing.T) {
	g := New(8, false)
	g.Down(g.Begin(0, 1), new(Suspicion), false)
	if !g.Failed(g.Begin(0, 1), new(Suspicion), 1, 0, true) || !g.Shut() {
		t.Fatal("a probe that timed out spent an attempt or opened the gate")
	}
	if g.Failed(g.Begin(0, 1), new(Suspicion), 2, 0, false) || g.Shut() {
		t.Fatal("a probe that got an answer was held back")
	}
}

func TestACallThatOutlastsAnOutageSpendsNoAttempt(t *testing.T) {
	g, down, hung := New(8, false), new(Suspicion), new(Suspicion)
	g.Down(g.Begin(0, 1), down, false)
	first, second := g.Begin(0, 1), g.Begin(0, 1)
	g.Succeeded(0, g.Begin(0, 1).Call)
	if !g.Down(first, down, false) || !g.Failed(second, hung, 1, 0, true) || g.Shut() {
		t.Fatal("a probe that began during the outage spent an attempt or shut the gate again")
	}
	g.Succeeded(0, g.Begin(0, 1).Call)
	if g.Down(g.Begin(0, 1), down, false) || g.Failed(g.Begin(0, 1), hung, 1, 0, true) {
		t.Fatal("a failure after the outage was held back")
	}
}
