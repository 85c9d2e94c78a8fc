package hold

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/pkg/internal/envelope"
)

const sometime = 1_700_000_000_000

func TestStoredFormat(t *testing.T) {
	r := batch.Record{Time: sometime, Key: []byte("abc"), Value: []byte("v")}
	r.Headers.Add("h", nil)
	id := ID{KeyOf(r.Key), 17}
	stored := Put(id, r)
	const key, value = "01" + "ba7816bf8f01cfea" + "0000000000000011", "06616263" + "0276" + "02" + "026801"
	if hex.EncodeToString(stored.Key) != key || hex.EncodeToString(stored.Value) != value {
		t.Fatalf("stored as %x: %x", stored.Key, stored.Value)
	}
	gotID, got, live, err := Parse(stored)
	if err != nil || !live || gotID != id || !bytes.Equal(batch.AppendBody(nil, got), stored.Value) {
		t.Fatalf("read back %v %v %v %v", gotID, got, live, err)
	}
	if gotID, _, live, err := Parse(Delete(id, sometime)); err != nil || live || gotID != id {
		t.Fatalf("tombstone read back as %v %v %v", gotID, live, err)
	}
	stored.Key[0]++
	if _, _, _, err := Parse(stored); !errors.Is(err, ErrFormat) {
		t.Fatalf("a later version gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	seed := Put(ID{1, 2}, batch.Record{Key: []byte("k"), Value: []byte("v")})
	f.Add(seed.Key, seed.Value)
	f.Fuzz(func(t *testing.T, key, value []byte) {
		id, _, _, err := Parse(batch.Record{Key: key, Value: value})
		if err == nil && !bytes.Equal(Delete(id, 0).Key, key) || err != nil && !errors.Is(err, ErrFormat) {
			t.Fatalf("%x read as %v, %v", key, id, err)
		}
	})
}

// Whatever compaction has removed, a log must load into the index that wrote it.
func TestLoadedIndexMatchesTheWriters(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var writer Index
		var log []batch.Record
		put := func(id ID, due int64) {
			r := batch.Record{Time: sometime}
			envelope.Write(&r.Headers, batch.Headers{}, &envelope.Envelope{
				Origin: envelope.Origin{Topic: "t", Offset: id.Seq, Time: sometime}, Due: due,
			}, envelope.Retry)
			writer.Stored(id, int64(len(log)))
			log = append(log, Put(id, r))
		}
		for offset := range int64(100) {
			key := Key(random.IntN(4))
			q := writer.Queue(key)
			if op := random.IntN(4); q == nil || op < 2 {
				put(writer.Append(key, envelope.Origin{Offset: offset, Time: sometime}, sometime), 0)
			} else if first, _ := q.First(); op == 2 {
				q.Due = sometime + offset
				put(first, q.Due)
			} else {
				writer.Remove(first)
				log = append(log, Delete(first, sometime))
			}
		}

		var reader Index
		cleaned := random.IntN(len(log))
		for i, stored := range log {
			if i < cleaned && slices.ContainsFunc(log[i+1:cleaned], func(r batch.Record) bool { return bytes.Equal(r.Key, stored.Key) }) {
				continue
			}
			stored.Offset = int64(i)
			id, r, live, err := Parse(stored)
			if err != nil {
				t.Fatal(err)
			}
			reader.replay(id, r, live)
		}
		if reader.Keys() != writer.Keys() || reader.Len() != writer.Len() {
			t.Fatalf("seed %d: loaded %d keys and %d entries, want %d and %d", seed, reader.Keys(), reader.Len(), writer.Keys(), writer.Len())
		}
		for want := range writer.All() {
			if got := reader.Queue(want.Key); !slices.Equal(got.entries, want.entries) || got.Due != want.Due || got.lastOffset != want.lastOffset {
				t.Fatalf("seed %d: loaded %+v, want %+v", seed, got, want)
			}
		}
	}
}

func TestATopicThatWasMadeAgainIsNotMistakenForARepeat(t *testing.T) {
	var x Index
	old := x.Append(1, envelope.Origin{Offset: 50, Time: sometime}, sometime)
	repeat, fresh := envelope.Origin{Offset: 49, Time: sometime}, envelope.Origin{Offset: 0, Time: sometime + 1}
	if q := x.Queue(1); !q.Covers(repeat) || q.Covers(fresh) {
		t.Fatal("told them apart wrongly")
	}
	if id := x.Append(1, fresh, sometime); id.Seq <= old.Seq {
		t.Fatalf("the new record has place %d, ahead of %d", id.Seq, old.Seq)
	}
	if x.Queue(1).Covers(envelope.Origin{Offset: 1, Time: sometime + 1}) {
		t.Fatal("its successor counts as a repeat")
	}
}
