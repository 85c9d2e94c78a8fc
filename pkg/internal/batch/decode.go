package batch

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/segmentio/kafka-go/compress"
)

// DefaultMaxBatchBytes is what a zero [Options.MaxBatchBytes] means.
const DefaultMaxBatchBytes = 256 << 20

const (
	// maxBudget, with one more batch, keeps positions within the index's 32 bits.
	maxBudget = 1 << 30
	// maxScratch is the largest buffer that a decoder keeps for its next use.
	maxScratch = 8 << 20
)

// ErrTooLarge is wrapped by the error for a batch over [Options.MaxBatchBytes].
var ErrTooLarge = errors.New("over the limit for one batch")

// Options says which records [Decode] returns and how much memory it may spend.
type Options struct {
	// From is the offset that was fetched. Records before it are left out.
	From int64
	// Aborted is the fetch response's list, in any order. Their records are left out.
	Aborted []Aborted
	// MaxBatchBytes limits one batch's records once expanded and, separately,
	// their index (40 bytes a record). 0 means 256 MiB.
	MaxBatchBytes int
	// Budget stops decoding after the batch that takes records and index past
	// this size. 0 means as much as a block can hold, about 1 GiB.
	Budget int
}

// Decoded is the result of [Decode].
type Decoded struct {
	// Block holds the records, and is never nil.
	Block *Block
	// Next is the offset to fetch next. It moves past markers, aborted records
	// and what compaction removed, even when Block is empty.
	Next int64
	// Used is the number of input bytes consumed.
	Used int
	// Partial is the full size of the cut-off batch that ended decoding, if known.
	Partial int
	// Aborted replaces [Options.Aborted] when going on with data[Used:]. The
	// original list would also hide what a producer committed after an abort.
	Aborted []Aborted
}

// Decode reads the batches that a fetch returned for one partition, leaving out
// control records and aborted transactions. A cut-off last batch is no error.
//
// An error names the batch's offset and the cause, and the result then holds
// the batches before that one. If no batch is compressed, the block aliases
// data, which must not change afterwards.
func Decode(data []byte, o Options) (Decoded, error) {
	if o.MaxBatchBytes <= 0 {
		o.MaxBatchBytes = DefaultMaxBatchBytes
	}
	o.MaxBatchBytes = min(o.MaxBatchBytes, math.MaxInt32)
	if o.Budget <= 0 || o.Budget > maxBudget {
		o.Budget = maxBudget
	}

	work := workspaces.Get().(*workspace)
	d := decoder{Options: o, workspace: work, data: data, aborts: newAborts(o.Aborted)}
	d.out = Decoded{Block: &Block{}, Next: o.From}

	// Two passes, so that the buffer and the index are each allocated once, at their final size.
	err := d.gather()
	if earlier := d.index(); earlier != nil {
		err = earlier
	}
	d.out.Aborted = d.aborts.remaining()

	work.reset()
	workspaces.Put(work)
	if err != nil {
		return d.out, fmt.Errorf("record batch at offset %d: %w", frame(data[d.out.Used:]).base(), err)
	}
	return d.out, nil
}

// workspace is the memory that one Decode leaves to the next.
type workspace struct {
	expander
	spans   []span
	scratch []byte // every span's records, once any batch was compressed; else empty
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) reset() {
	w.spans, w.scratch = w.spans[:0], w.scratch[:0]
	if cap(w.scratch) > maxScratch {
		w.scratch = nil
	}
}

// span is a batch whose records are wanted.
type span struct {
	frameAt    int   // where the batch starts in the input
	next       int64 // Decoded.Next before this batch
	start, end int   // where its records are in the block's buffer
}

type decoder struct {
	Options
	*workspace
	data    []byte
	aborts  aborts
	records int // in all spans
	bytes   int // of those records
	out     Decoded
}

// gather is the first pass: it verifies batches and notes, expanded, the wanted ones.
func (d *decoder) gather() error {
	var floor int64
	for d.bytes+d.records*entrySize <= d.Budget && d.out.Used <= maxBudget {
		rest := d.data[d.out.Used:]
		size, err := frameSize(rest)
		if err != nil || size == 0 {
			return err
		}
		if size > len(rest) {
			d.out.Partial = size
			return d.checkSize(size - atRecords)
		}
		f := frame(rest[:size])
		if err := f.verify(floor); err != nil {
			return err
		}
		switch {
		case f.count() == 0:
		case f.has(attrTransactional) && d.aborts.covers(f):
			err = d.passAborted(f)
		case !f.has(attrControl) && f.end() > d.From:
			err = d.take(f)
		}
		if err != nil {
			return err
		}
		floor = f.end()
		d.out.Next = max(d.out.Next, floor)
		d.out.Used += size
	}
	return nil
}

// passAborted passes over a batch of an aborted transaction, and ends the transaction at its marker.
func (d *decoder) passAborted(f frame) error {
	if !f.has(attrControl) {
		return nil
	}
	records, err := d.expand(nil, f, d.MaxBatchBytes)
	if err != nil {
		return err
	}
	if f.count() != 1 {
		return fmt.Errorf("a transaction marker has %d records", f.count())
	}
	index, err := f.appendEntries(make([]entry, 0, 1), records, 0, 0)
	if err != nil {
		return err
	}
	// A marker's key is a version and a type, two bytes each. Type 0 is abort.
	switch key := (&Block{buf: records, index: index}).Key(0); {
	case len(key) < 4:
		return fmt.Errorf("a transaction marker has a key of %d bytes", len(key))
	case key[2] == 0 && key[3] == 0:
		d.aborts.end(f)
	}
	return nil
}

// take adds a span for f.
func (d *decoder) take(f frame) error {
	if f.count() > d.MaxBatchBytes/entrySize {
		return fmt.Errorf("indexing its %d records is %w", f.count(), tooLarge(d.MaxBatchBytes))
	}
	if err := d.checkSize(len(f) - atRecords); err != nil {
		return err
	}
	s := span{frameAt: d.out.Used, next: d.out.Next, start: d.out.Used + atRecords, end: d.out.Used + len(f)}
	if f.codec() != compress.None || len(d.scratch) > 0 {
		d.leaveInput()
		expanded, err := d.expand(d.scratch, f, d.MaxBatchBytes)
		if err != nil {
			return err
		}
		s.start, s.end, d.scratch = len(d.scratch), len(expanded), expanded
	}
	if f.count() > (s.end-s.start)/minRecordSize {
		return fmt.Errorf("impossible count of %d records in %d bytes", f.count(), s.end-s.start)
	}
	d.spans = append(d.spans, s)
	d.records += f.count()
	d.bytes += s.end - s.start
	return nil
}

// leaveInput moves the spans that are still in the input to scratch, since a block has only one buffer.
func (d *decoder) leaveInput() {
	if len(d.scratch) > 0 {
		return
	}
	for i := range d.spans {
		s := &d.spans[i]
		start := len(d.scratch)
		d.scratch = append(d.scratch, d.data[s.start:s.end]...)
		s.start, s.end = start, len(d.scratch)
	}
}

// index is the second pass: it builds the block. At a malformed record it winds the result back to that batch.
func (d *decoder) index() (err error) {
	if len(d.spans) == 0 {
		return nil
	}
	buf, index := d.buffer(), make([]entry, 0, d.records)
	for _, s := range d.spans {
		var longer []entry
		if longer, err = frame(d.data[s.frameAt:]).appendEntries(index, buf[:s.end], s.start, d.From); err != nil {
			d.out.Next, d.out.Used, d.out.Partial = s.next, s.frameAt, 0
			break
		}
		index = longer
	}
	if len(index) > 0 {
		*d.out.Block = Block{buf: buf, index: index}
	}
	return err
}

// buffer returns the bytes that the spans point into, for the block to keep.
func (d *decoder) buffer() []byte {
	switch {
	case len(d.scratch) == 0:
		return d.data
	case cap(d.scratch) > maxScratch:
		return d.scratch // reset lets go of it
	default:
		return bytes.Clone(d.scratch)
	}
}

func (d *decoder) checkSize(size int) error {
	if size > d.MaxBatchBytes {
		return fmt.Errorf("its size of %d bytes is %w", size, tooLarge(d.MaxBatchBytes))
	}
	return nil
}

func tooLarge(limit int) error {
	return fmt.Errorf("%w (%d bytes): raise MaxBatchBytes to read it", ErrTooLarge, limit)
}
