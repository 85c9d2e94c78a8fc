package queue

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFIFOAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var q FIFO[int]
	var model []int
	for i := range 20_000 {
		switch op := random.IntN(100); {
		case op < 35:
			q.Push(i)
			model = append(model, i)
		case op < 55:
			q.PushFront(i)
			model = slices.Insert(model, 0, i)
		case op < 56:
			match := func(v int) bool { return v%3 == i%3 }
			q.Remove(match)
			model = slices.DeleteFunc(model, match)
		case len(model) > 0:
			if front, got := q.Front(), q.Pop(); front != model[0] || got != model[0] {
				t.Fatalf("step %d: front %d, popped %d, want %d", i, front, got, model[0])
			}
			model = model[1:]
		}
		if q.Len() != len(model) {
			t.Fatalf("step %d: length %d, want %d", i, q.Len(), len(model))
		}
	}
}

func TestHeapIsAStableSort(t *testing.T) {
	type item struct {
		rank int64
		id   int
	}
	random := rand.New(rand.NewPCG(2, 2))
	var h Heap[int64, item]
	var model []item
	for i := range 5_000 {
		switch op := random.IntN(100); {
		case op < 55:
			v := item{random.Int64N(20), i}
			h.Push(v.rank, v)
			model = append(model, v)
			slices.SortStableFunc(model, func(a, b item) int { return cmp.Compare(a.rank, b.rank) })
		case op < 56:
			match := func(v item) bool { return v.id%3 == 0 }
			h.Remove(match)
			model = slices.DeleteFunc(model, match)
		case len(model) > 0:
			if lowest, got := h.Lowest(), h.Pop(); lowest != model[0].rank || got != model[0] {
				t.Fatalf("step %d: lowest %d, popped %v, want %v", i, lowest, got, model[0])
			}
			model = model[1:]
		}
		if h.Len() != len(model) {
			t.Fatalf("step %d: length %d, want %d", i, h.Len(), len(model))
		}
	}
}
