package batch

import (
	"cmp"
	"slices"
)

// Aborted is a transaction that a fetch response lists as aborted. It runs from
// FirstOffset to its producer's next abort marker.
type Aborted struct{ ProducerID, FirstOffset int64 }

// aborts follows a fetch's aborted transactions as its batches go by.
type aborts struct {
	ahead []Aborted       // not reached yet, by FirstOffset
	open  map[int64]int64 // the FirstOffset of those reached and not yet ended, by producer
}

func newAborts(list []Aborted) aborts {
	if len(list) == 0 {
		return aborts{}
	}
	ahead := slices.Clone(list)
	slices.SortFunc(ahead, byFirstOffset)
	return aborts{ahead: ahead, open: map[int64]int64{}}
}

func byFirstOffset(a, b Aborted) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) }

// covers reports whether f is part of an aborted transaction. Batches must come in order.
func (a *aborts) covers(f frame) bool {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset < f.end() {
		a.open[a.ahead[0].ProducerID] = a.ahead[0].FirstOffset
		a.ahead = a.ahead[1:]
	}
	_, open := a.open[f.int64(atProducerID)]
	return open
}

// end closes the aborted transaction of the producer that wrote marker.
func (a *aborts) end(marker frame) { delete(a.open, marker.int64(atProducerID)) }

// remaining lists the transactions that have not ended.
func (a *aborts) remaining() []Aborted {
	var list []Aborted
	for producer, first := range a.open {
		list = append(list, Aborted{ProducerID: producer, FirstOffset: first})
	}
	slices.SortFunc(list, byFirstOffset)
	return append(list, a.ahead...)
}
