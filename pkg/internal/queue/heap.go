package queue

import (
	"container/heap"
	"slices"
)

// Heap gives its items back by rank, lowest first, and those of equal rank in the order they came. The zero value is
// empty.
type Heap[R ~int64, T any] struct {
	items ranking[R, T]
	added uint64
}

// Len returns the number of items.
func (h *Heap[R, T]) Len() int { return len(h.items) }

// Push adds v.
func (h *Heap[R, T]) Push(rank R, v T) {
	h.added++
	h.items = append(h.items, ranked[R, T]{rank, h.added, v})
	heap.Fix(&h.items, len(h.items)-1)
}

// Lowest returns the lowest rank in a heap that is not empty.
func (h *Heap[R, T]) Lowest() R { return h.items[0].rank }

// Pop removes and returns the first item of a heap that is not empty.
func (h *Heap[R, T]) Pop() T {
	v := h.items[0].value
	heap.Pop(&h.items)
	return v
}

// Remove takes out the items that match.
func (h *Heap[R, T]) Remove(match func(T) bool) {
	h.items = slices.DeleteFunc(h.items, func(r ranked[R, T]) bool { return match(r.value) })
	heap.Init(&h.items)
}

type ranked[R ~int64, T any] struct {
	rank  R
	order uint64
	value T
}

// ranking implements heap.Interface without passing items through Push and Pop, which would allocate for each.
type ranking[R ~int64, T any] []ranked[R, T]

func (r ranking[R, T]) Len() int      { return len(r) }
func (r ranking[R, T]) Swap(i, j int) { r[i], r[j] = r[j], r[i] }
func (r ranking[R, T]) Push(any)      {}

func (r ranking[R, T]) Less(i, j int) bool {
	return r[i].rank < r[j].rank || r[i].rank == r[j].rank && r[i].order < r[j].order
}

func (r *ranking[R, T]) Pop() any {
	*r = slices.Delete(*r, len(*r)-1, len(*r))
	return nil
}
