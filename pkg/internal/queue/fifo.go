// Package queue has the two containers that scheduling needs. Neither is safe for concurrent use.
package queue

// FIFO is a first-in, first-out queue. The zero value is empty.
type FIFO[T any] struct {
	ring       []T // its length is a power of two
	head, size int
}

// Len returns the number of items.
func (q *FIFO[T]) Len() int { return q.size }

// Push adds v at the back.
func (q *FIFO[T]) Push(v T) {
	q.makeRoom()
	*q.slot(q.size) = v
	q.size++
}

// PushFront adds v at the front.
func (q *FIFO[T]) PushFront(v T) {
	q.makeRoom()
	q.head = (q.head - 1) & (len(q.ring) - 1)
	*q.slot(0) = v
	q.size++
}

// Front returns the first item of a queue that is not empty.
func (q *FIFO[T]) Front() T { return q.ring[q.head] }

// Pop removes and returns the first item of a queue that is not empty.
func (q *FIFO[T]) Pop() T {
	var zero T
	v := q.ring[q.head]
	q.ring[q.head] = zero
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.size--
	return v
}

// Remove takes out the items that match, and keeps the order of the rest.
func (q *FIFO[T]) Remove(match func(T) bool) {
	for range q.size {
		if v := q.Pop(); !match(v) {
			q.Push(v)
		}
	}
}

func (q *FIFO[T]) slot(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

func (q *FIFO[T]) makeRoom() {
	if q.size < len(q.ring) {
		return
	}
	ring := make([]T, max(2, 2*q.size))
	n := copy(ring, q.ring[q.head:])
	copy(ring[n:], q.ring[:q.head])
	q.ring, q.head = ring, 0
}
