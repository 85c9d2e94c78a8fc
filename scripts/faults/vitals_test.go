package main

import "testing"

func TestOnlyALeakIsNotFlat(t *testing.T) {
	var life []vitals
	for i := range 1000 {
		life = append(life, vitals{
			HeapKiB:     min(i, 150)*20 + i%7*100, // warms up, then wavers
			Goroutines:  200 + i/10,
			Connections: 40 + i/990*100, // a burst at the end
		})
	}
	for _, trend := range trendsOf(life) {
		if want := trend.name != "goroutines"; trend.flat() != want {
			t.Errorf("%s: flat is %t", trend, !want)
		}
	}
}
