package timing

import (
	"testing"
	"time"
)

func TestTimerFiresWhenLastSetAndNeverEarly(t *testing.T) {
	fired := make(chan time.Time)
	timer := AfterFunc(time.Hour, func() { fired <- time.Now() })
	defer timer.Close()
	for _, d := range []time.Duration{1500 * time.Microsecond, 0, -time.Second, time.Microsecond, 3 * time.Millisecond} {
		set := time.Now()
		timer.Reset(d)
		if took := (<-fired).Sub(set); took < d {
			t.Errorf("set for %s, it fired after %s", d, took)
		}
	}
}

func BenchmarkTimerLateness(b *testing.B) {
	const d = 1200 * time.Microsecond
	fired := make(chan struct{})
	timer := AfterFunc(time.Hour, func() { fired <- struct{}{} })
	defer timer.Close()
	for b.Loop() {
		timer.Reset(d)
		<-fired
	}
	b.ReportMetric(float64((b.Elapsed()/time.Duration(b.N) - d).Microseconds()), "µs-late")
}
