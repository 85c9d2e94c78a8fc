package audit

import (
	"go/build"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func at(second int) time.Time { return time.Unix(1_700_000_000+int64(second), 0) }

// evidence is a sound run of two records with one key. The first fails at 0 s and succeeds at 2 s, the second at 3 s.
func evidence(order Order) Evidence {
	e := Evidence{Route: Route{Topic: "orders", Delays: []time.Duration{time.Second}, Attempts: 2, Order: order}}
	for id := range int64(2) {
		e.Records = append(e.Records, Record{ID: id + 1, Place: Place{"orders", 0, id}, Time: at(0), Key: []byte("k"), Digest: 7})
	}
	call := func(id int64, second int, result Result) Call {
		place, start := e.Records[id-1].Place, at(second).UnixNano()
		return Call{Worker: 1, ID: id, Origin: place, From: place, Digest: 7, Attempt: 1, Start: start, End: start + 10, Result: result}
	}
	e.Calls = []Call{call(1, 0, Failed), call(1, 2, Succeeded), call(2, 3, Succeeded)}
	retry := &e.Calls[1]
	retry.Attempt, retry.Cause, retry.From.Topic = 2, e.Calls[0].End, e.Route.Tier(0)
	if order == Strict {
		retry.From.Topic = e.Route.Hold()
	}
	return e
}

func (c *Call) move(to time.Time) { c.Start, c.End = to.UnixNano(), to.UnixNano()+10 }

func TestJudge(t *testing.T) {
	type change = func(*Evidence)
	without := func(i int) change { return func(e *Evidence) { e.Calls = slices.Delete(e.Calls, i, i+1) } }
	fault := func(f Fault) change {
		if f.Begin.IsZero() {
			f.Begin, f.End = at(4), at(5)
		}
		return func(e *Evidence) { e.Faults = append(e.Faults, f) }
	}
	logged := func(message string) change {
		return func(e *Evidence) { e.Log = append(e.Log, Line{at(6), "error", message}) }
	}
	repeat := func(e *Evidence) {
		again := e.Calls[2]
		again.Worker = 2
		again.move(at(60))
		e.Calls = append(e.Calls, again)
	}
	heldToo := func(e *Evidence) {
		e.Calls[2].From.Topic = e.Route.Hold()
		e.Calls[2].move(at(59))
	}
	deadLetter := func(e *Evidence) { e.Letters = []Letter{{ID: 1, Origin: e.Records[0].Place, Digest: 7, Time: at(2)}} }
	exhausted := func(e *Evidence) { e.Calls[1].Result = Failed }
	overtake := func(e *Evidence) { e.Calls[2].move(at(1)) }
	takeOver := func(e *Evidence) {
		e.Calls[2].Worker = 2
		e.Calls[2].move(at(0))
		fault(Fault{Worker: 1, Begin: at(0), End: at(1)})(e)
	}
	expired := func(end int64) change { return fault(Fault{Expired: []Span{{Place{"orders", 0, 0}, end}}}) }
	deleted := func(id int64) change {
		return fault(Fault{Route: "orders", Deleted: "orders-retry-0", Destroyed: []int64{id}})
	}
	const expiry, deletion = "orders-0@0 to 1 were deleted before they were read", "orders-retry-0 was deleted"

	for _, test := range []struct {
		name    string
		order   Order
		changes []change
		want    Check
	}{
		{"sound", ByKey, nil, ""},
		{"sound and strict", Strict, nil, ""},
		{"dead letter", Strict, []change{exhausted, deadLetter}, ""},
		{"dead letter missing", ByKey, []change{exhausted}, Lost},
		{"dead letter too soon", ByKey, []change{without(1), deadLetter}, Attempts},
		{"dead letter changed", ByKey, []change{exhausted, deadLetter, func(e *Evidence) { e.Letters[0].Digest++ }}, Bytes},
		{"aborted record handled", ByKey, []change{func(e *Evidence) { e.Records = e.Records[:1] }}, Bytes},
		{"never called", ByKey, []change{without(2), fault(Fault{})}, Lost},

		{"compacted", ByKey, []change{without(2), func(e *Evidence) { e.Records[1].Compacted = true }}, ""},
		{"compacted, but its retry is lost", ByKey, []change{without(1), func(e *Evidence) { e.Records[0].Compacted = true }}, Lost},
		{"expired", ByKey, []change{without(2), expired(2), logged(expiry)}, ""},
		{"expired in silence", ByKey, []change{without(2), expired(2)}, Unreported},
		{"said to have expired", ByKey, []change{without(2), expired(1), logged(expiry)}, Lost},
		{"deleted", ByKey, []change{without(1), deleted(1), logged(deletion)}, ""},
		{"deleted in silence", ByKey, []change{without(1), deleted(1)}, Unreported},
		{"another was deleted", ByKey, []change{without(1), deleted(2), logged(deletion)}, Lost},

		{"early by a nanosecond", ByKey, []change{func(e *Evidence) { e.Calls[1].Start = e.Calls[0].End + 1e9 - 1 }}, Early},
		{"sooner than asked", ByKey, []change{func(e *Evidence) { e.Calls[0].Wait = time.Minute }}, Early},
		{"attempt not counted", ByKey, []change{func(e *Evidence) { e.Calls[1].Attempt = 1 }}, Attempts},
		{"postponing spent an attempt", ByKey, []change{func(e *Evidence) { e.Calls[0].Result = Postponed }}, Attempts},
		{"permanent error retried", ByKey, []change{func(e *Evidence) { e.Calls[0].Result = Permanent }}, Attempts},

		{"passes a retry", ByKey, []change{overtake}, ""},
		{"passes a retry under Strict", Strict, []change{overtake}, Disorder},
		{"passes a call", ByKey, []change{func(e *Evidence) { e.Calls[2].move(at(0)) }}, Disorder},
		{"passes a faulty worker's call", ByKey, []change{takeOver}, Disorder},
		{"passes it once it is compacted", ByKey, []change{takeOver, func(e *Evidence) { e.Records[0].Compacted = true }}, ""},
		{"waits in a tier under Strict", Strict, []change{func(e *Evidence) { e.Calls[1].From.Topic = "orders-retry-0" }}, Disorder},

		{"repeat after a fault", ByKey, []change{repeat, fault(Fault{Worker: 1})}, ""},
		{"held, and read again after a crash", Strict, []change{repeat, heldToo, fault(Fault{Worker: 3})}, ""},
		{"held, and read again with no fault", Strict, []change{repeat, heldToo}, Repeat},
		{"repeat with no fault", ByKey, []change{repeat}, Repeat},
		{"repeat, fault on another worker", ByKey, []change{repeat, fault(Fault{Worker: 3})}, Repeat},
		{"repeat, fault on another route", ByKey, []change{repeat, fault(Fault{Route: "other"})}, Repeat},
		{"repeat, fault far from both calls", ByKey, []change{repeat, fault(Fault{Begin: at(20), End: at(30)})}, Repeat},
		{"repeat after a graceful restart", ByKey, []change{repeat, fault(Fault{Worker: 1, Harmless: true})}, Repeat},
	} {
		t.Run(test.name, func(t *testing.T) {
			e := evidence(test.order)
			for _, change := range test.changes {
				change(&e)
			}
			got := Judge(e).Violations
			if test.want == "" && len(got) > 0 || test.want != "" && (len(got) != 1 || got[0].Check != test.want) {
				t.Errorf("got %v, want %q", got, test.want)
			}
		})
	}
}

func TestDigestTellsRecordsApart(t *testing.T) {
	a, b := kgo.RecordHeader{Key: "h"}, kgo.RecordHeader{Key: "h", Value: []byte{}}
	digests := []uint64{
		Digest(nil, nil, nil), Digest([]byte{}, nil, nil), Digest(nil, []byte{}, nil), Digest([]byte("x"), nil, nil), Digest(nil, []byte("x"), nil),
		Digest(nil, nil, []kgo.RecordHeader{a}), Digest(nil, nil, []kgo.RecordHeader{a, b}), Digest(nil, nil, []kgo.RecordHeader{b, a}),
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(digests))); len(distinct) != len(digests) {
		t.Errorf("some are equal: %v", digests)
	}
}

func TestSharesNoCodeWithTheProduct(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, ".") && !strings.HasPrefix(path, "github.com/twmb/franz-go/") {
			t.Errorf("the audit imports %s", path)
		}
	}
}
