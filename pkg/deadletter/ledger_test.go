package deadletter_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

func TestMarksDoNotAttachToARemadeTopic(t *testing.T) {
	for _, pruned := range []bool{false, true} {
		t.Run(fmt.Sprint("pruned=", pruned), func(t *testing.T) {
			f := newFixture(t, 1)
			f.write(f.route.Group, "a", "b", "c", "d")
			for _, sel := range []deadletter.Selection{at(0), at(1), at(3)} {
				f.dismiss(f.store, sel)
			}
			if pruned {
				must(f.store.Prune(t.Context(), deadletter.PruneOptions{}))
			}
			f.wantOpen(f.store, "c")

			f.remake(f.dlt)
			f.written = 0 // the same offsets, the same timestamps
			for client, keys := f.client(), "wxyz"; keys != ""; keys = keys[1:] {
				f.produceWith(client, f.letter(f.route.Group, 0, keys[:1], "card declined"))
			}
			f.wantOpen(f.store, "z", "y", "x", "w")
			f.dismiss(f.store, at(2))
			f.wantOpen(f.storeFor(f.route.Group), "z", "x", "w")
			f.equal("pruned", must(f.store.Prune(t.Context(), deadletter.PruneOptions{}))[0].Records, 0)
		})
	}
}

func TestMarksOutliveTheirFirstRecords(t *testing.T) {
	f := newFixture(t, 1)
	f.write(f.route.Group, "a")
	f.write("shipping", "theirs")
	f.write(f.route.Group, "b", "c")
	f.dismiss(f.store, at(0, 2))
	f.equal("pruned", must(f.store.Prune(t.Context(), deadletter.PruneOptions{}))[0].To, int64(1))
	f.wantOpen(f.storeFor(f.route.Group), "c")
	f.equal("dismissed", f.keys(f.store, deadletter.Filter{State: deadletter.Dismissed}), []string{"b"})
}

func TestOneMarkRunsAcrossOtherGroups(t *testing.T) {
	f := newFixture(t, 1)
	for _, key := range []string{"a", "b"} {
		f.write("old", "old-"+key)
		f.write(f.route.Group, key)
	}
	f.dismiss(f.store, everything)
	marks := f.Await(f.route.MarksTopic(), 1)
	if len(marks) != 1 || !strings.Contains(string(marks[0].Value), `"ranges":[[0,4]],"count":2`) {
		t.Fatalf("got %d marks, the first %s", len(marks), marks[0].Value)
	}
	f.wantOpen(f.storeFor("old"), "old-b", "old-a")
	f.wantOpen(f.storeFor(f.route.Group, "old"), "old-b", "old-a")
	f.wantOpen(f.storeFor("renamed", f.route.Group))
}

func TestLaterMarksWinAndATombstoneReopens(t *testing.T) {
	f := newFixture(t, 1)
	f.write(f.route.Group, "a", "b", "c")
	f.dismiss(f.store, everything)
	sel := at(1)
	sel.State = deadletter.Dismissed
	must(f.store.Replay(t.Context(), sel, replayAna))
	f.equal("dismissed", f.keys(f.store, deadletter.Filter{State: deadletter.Dismissed}), []string{"c", "a"})
	f.equal("replayed", f.keys(f.store, deadletter.Filter{State: deadletter.Replayed}), []string{"b"})
	f.wantOpen(f.store)

	topic := f.route.MarksTopic()
	f.Produce(topic, kafka.Message{Key: f.Await(topic, 2)[0].Key}, kafka.Message{Key: []byte("stray"), Value: []byte("no mark")})
	f.wantOpen(f.store, "c", "a")

	f.Produce(topic, kafka.Message{Key: []byte("future"), Value: []byte(`{"v":2,"ranges":"other"}`)})
	if _, err := f.store.Count(t.Context(), 0); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("with a mark from a later release: got %v", err)
	}
}

func TestARemadeMarksTopicIsReadAgain(t *testing.T) {
	f := newFixture(t, 1)
	f.write(f.route.Group, "a", "b")
	f.dismiss(f.store, at(0))
	f.wantOpen(f.store, "b")
	f.remake(f.route.MarksTopic())
	f.dismiss(f.storeFor(f.route.Group), at(1))
	f.wantOpen(f.store, "a")
}

func TestMarkedRecordsAreSkippedUnread(t *testing.T) {
	f := newFixture(t, 1)
	f.write(f.route.Group, "oldest")
	f.fill(6000, 1)
	f.dismiss(f.store, deadletter.Selection{Filter: deadletter.Filter{Since: f.start.Add(time.Second)}})
	page := must(f.store.List(t.Context(), deadletter.Query{Budget: time.Nanosecond})) // allows one step of 50
	f.equal("page", []any{keysOf(page.Letters), page.Partial}, []any{[]string{"oldest"}, false})
}

func TestCountResumesAndFollowsChanges(t *testing.T) {
	f := newFixture(t, 1)
	const total = 20_000
	f.fill(total, 1)
	first := must(f.store.Count(t.Context(), time.Nanosecond))
	if !first.Partial || first.Open == 0 || first.Open >= total {
		t.Fatalf("first call: got %+v", first)
	}
	want := deadletter.Count{Open: total, Oldest: f.start, ByTopic: map[string]int{f.dlt: total}, Coverage: deadletter.Coverage{Scanned: total, Total: total}}
	f.equal("second call", must(f.store.Count(t.Context(), time.Nanosecond)), want)

	f.dismiss(f.store, at(0))
	got := must(f.store.Count(t.Context(), time.Nanosecond)) // only the marked chunk needs reading
	f.equal("after a mark", []any{got.Open, got.Oldest, got.Scanned}, []any{total - 1, f.start.Add(time.Second), int64(total)})
}

// Two groups write, resolve and prune at random. A plain map says what each must see.
func TestAgainstAModel(t *testing.T) {
	f := newFixture(t, 2)
	random := rand.New(rand.NewPCG(7, 7))
	groups := []string{f.route.Group, f.Unique("shipping")}
	stores := []*deadletter.Store{f.store, f.storeFor(groups[1])}
	f.commit(groups[1], f.route.Topic, 0, "")
	f.commit(groups[0], f.route.Topic, 0, "")
	open := [2][]string{}
	for range 40 {
		g := random.IntN(2)
		switch random.IntN(5) {
		case 0, 1:
			var letters []kafka.Message
			for range 1 + random.IntN(8) {
				owner, key := []string{groups[0], groups[1], ""}[random.IntN(3)], fmt.Sprintf("%d:%d", f.written, random.IntN(2))
				letters = append(letters, f.letter(owner, random.IntN(2), key, ""))
				for i, group := range groups {
					if owner == "" || owner == group {
						open[i] = slices.Insert(open[i], 0, key)
					}
				}
			}
			f.Produce(f.dlt, letters...)
		case 2, 3:
			part := fmt.Sprintf(":%d", random.IntN(2))
			f.dismiss(stores[g], deadletter.Selection{Filter: deadletter.Filter{Contains: part}})
			open[g] = slices.DeleteFunc(open[g], func(key string) bool { return strings.HasSuffix(key, part) })
		default:
			must(stores[g].Prune(t.Context(), deadletter.PruneOptions{}))
		}
		for i, store := range stores {
			f.wantOpen(store, append([]string(nil), open[i]...)...)
		}
	}
}
