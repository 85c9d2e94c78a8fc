package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
	"github.com/reprise-kafka/reprise/topology"
)

// marksPartition holds all marks, so that they have one order.
const marksPartition = 0

// ledger is the marks topic as far as it has been read.
type ledger struct {
	turn
	last    anchor // the last record read
	serial  int64
	byKey   map[string]*storedMark
	byShard map[shard][]*storedMark // oldest first; nil when out of date, never changed once built
}

// marks returns every group's marks, not yet checked against the dead-letter
// topics. It reads only what is new.
func (s *Store) marks(ctx context.Context) (map[shard][]*storedMark, error) {
	l := &s.ledger
	if err := l.take(ctx); err != nil {
		return nil, err
	}
	defer l.release()

	partitions, _, err := s.locate(ctx, topology.Stage{Topic: s.route.MarksTopic()})
	if err != nil || len(partitions) == 0 {
		return nil, err
	}
	topic := partitions[marksPartition]
	from := l.last.offset + 1
	if same, err := s.holds(ctx, topic, l.last); err != nil {
		return nil, err
	} else if !same {
		from, l.last, l.byKey, l.byShard = topic.from(), anchor{}, map[string]*storedMark{}, nil
	}
	err = s.read(ctx, topic, span{from, topic.to()}, func(b *batch.Block) error {
		for i := range b.Len() {
			delete(l.byKey, string(b.Key(i)))
			if m := parseMark(b.Value(i)); m != nil {
				l.serial++
				m.serial = l.serial
				l.byKey[string(b.Key(i))] = m
			}
		}
		l.last, l.byShard = anchorOf(b.Record(b.Len()-1)), nil
		return nil
	})
	if err != nil || l.byShard != nil {
		return l.byShard, err
	}

	byShard := map[shard][]*storedMark{}
	for _, m := range slices.SortedFunc(maps.Values(l.byKey), bySerial) {
		if m.Version > markVersion {
			return nil, fmt.Errorf("topic %s holds marks of version %d, and this release reads up to %d: upgrade reprise", topic.topic, m.Version, markVersion)
		}
		at := shard{m.Topic, m.Partition}
		byShard[at] = append(byShard[at], m)
	}
	l.byShard = byShard
	return byShard, nil
}

func bySerial(a, b *storedMark) int { return cmp.Compare(a.serial, b.serial) }

// adopt gives src those of the marks that were written for the records it has now.
func (s *Store) adopt(ctx context.Context, src *source, marks []*storedMark) error {
	logs := map[string][]*storedMark{}
	for _, m := range marks {
		if m.anchor().offset >= src.from() {
			logs[m.Log] = append(logs[m.Log], m)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		log := logs[name]
		slices.SortFunc(log, func(a, b *storedMark) int { return cmp.Compare(a.anchor().offset, b.anchor().offset) })
		n, err := s.surviving(ctx, src, log)
		if err != nil {
			return err
		}
		src.marks = append(src.marks, log[:n]...)
		if n == len(log) { // adding to a log that has lost its tail would vouch for that tail again
			src.log, src.anchor = name, log[n-1].anchor()
		}
	}
	slices.SortFunc(src.marks, bySerial)
	return nil
}

// surviving returns how many of one log's marks, in offset order, still have their
// records: normally all, none once the topic is made again, some after a truncation.
func (s *Store) surviving(ctx context.Context, src *source, log []*storedMark) (int, error) {
	low, high := 0, len(log)
	for try := 0; low < high; try++ {
		i := (low + high) / 2
		switch try {
		case 0:
			i = high - 1
		case 1:
			i = low
		}
		same, err := s.holds(ctx, src, log[i].anchor())
		if err != nil {
			return 0, err
		}
		if same {
			low = i + 1
		} else {
			high = i
		}
	}
	return low, nil
}

// holds reports whether the anchor's record is in src.
func (s *Store) holds(ctx context.Context, src *source, a anchor) (same bool, err error) {
	if a.fingerprint == "" {
		return false, nil
	}
	err = s.read(ctx, src, span{a.offset, a.offset + 1}.clip(src.span), func(b *batch.Block) error {
		same = anchorOf(b.Record(0)) == a
		return nil
	})
	return same, err
}

// markIndex finds the marks on each record of one block.
type markIndex struct {
	marks []*storedMark // those that reach into the block, latest first
	next  []spans       // for each, its ranges that are not yet passed
}

func (x *markIndex) reset(marks []*storedMark, b *batch.Block) {
	x.marks, x.next = x.marks[:0], x.next[:0]
	block := offsetsOf(b)
	for _, m := range slices.Backward(marks) {
		if m.bounds().clip(block).size() > 0 {
			x.marks, x.next = append(x.marks, m), append(x.next, m.Ranges.touching(block))
		}
	}
}

// find returns the latest mark on an offset that speaks for one of the groups, or nil.
// Offsets must be asked for in order.
func (x *markIndex) find(offset int64, groups ...string) *storedMark {
	for i, m := range x.marks {
		if x.next[i].advance(offset) && m.resolves(groups...) {
			return m
		}
	}
	return nil
}
