package produce

import (
	"math"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/compress"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// parcel is a batch of records with their tickets.
type parcel[T any] struct {
	records batch.Builder
	tickets []T
	sealed  bool   // Send may not add to it
	checked bool   // it is older than the latest lookup for its queue
	dropped []bool // by record; nil if Drop has matched none

	// Of a lone record that the broker refuses:
	refusals  int
	notBefore time.Time
	squeeze   *squeeze // nil unless it is too large

	// Of the buffer, which outlives the records:
	largest   int
	underused int // batches in a row that needed little of it
}

func (p *Producer[T]) newParcel() *parcel[T] {
	c, _ := p.spares.Get().(*parcel[T])
	return c
}

// recycle keeps c's buffers for another batch, unless they are far larger than batches now are.
// The garbage collector takes those that then stay unused.
func (p *Producer[T]) recycle(c *parcel[T]) {
	size := c.records.Size()
	largest, underused := max(c.largest, size), 0
	if largest > 16<<10 && size < largest/8 {
		underused = c.underused + 1
	}
	if largest > maxBatchBytes || underused > 8 {
		return
	}
	c.records.Reset()
	clear(c.tickets)
	*c = parcel[T]{records: c.records, tickets: c.tickets[:0], largest: largest, underused: underused}
	p.spares.Put(c)
}

func (c *parcel[T]) add(r batch.Record, ticket T) {
	c.records.Add(r)
	c.tickets = append(c.tickets, ticket)
}

// awkward reports whether sending c may take long enough to hold up others in its request.
func (c *parcel[T]) awkward() bool {
	return c.squeeze != nil || c.records.Size() > maxBatchBytes
}

// mark notes which records match.
func (c *parcel[T]) mark(match func(T) bool) {
	for i, ticket := range c.tickets {
		if match(ticket) {
			if c.dropped == nil {
				c.dropped = make([]bool, len(c.tickets))
			}
			c.dropped[i] = true
		}
	}
}

// without returns list less the records that match.
func (p *Producer[T]) without(list []*parcel[T], match func(T) bool) (rest []*parcel[T]) {
	for _, c := range list {
		c.mark(match)
		rest = append(rest, p.repack(c, math.MaxInt, math.MaxInt)...)
	}
	return rest
}

// repack returns c's records, less those dropped, in parcels within the limits; one record always
// fits. That is c itself if nothing has to change. Otherwise c must not be used again.
func (p *Producer[T]) repack(c *parcel[T], maxBytes, maxRecords int) (parcels []*parcel[T]) {
	if c.dropped != nil && !slices.Contains(c.dropped, false) {
		return nil
	}
	if c.dropped == nil && (len(c.tickets) == 1 || len(c.tickets) <= maxRecords && c.records.Size() <= maxBytes) {
		return []*parcel[T]{c}
	}
	block, err := unpack(&c.records)
	if err != nil {
		c.dropped = nil
		return []*parcel[T]{c} // sending too much is safe, and losing a record is not
	}
	var last *parcel[T]
	for i, ticket := range c.tickets {
		if c.dropped != nil && c.dropped[i] {
			continue
		}
		r := block.Record(i)
		if last == nil || len(last.tickets) >= maxRecords || last.records.SizeWith(r) > maxBytes {
			last = &parcel[T]{sealed: true, checked: c.checked}
			parcels = append(parcels, last)
		}
		last.add(r, ticket)
	}
	return parcels
}

// unpack returns the builder's records. They alias its buffer.
func unpack(records *batch.Builder) (*batch.Block, error) {
	encoded, err := records.Finish(compress.None)
	if err != nil {
		return nil, err
	}
	decoded, err := batch.Decode(encoded, batch.Options{MaxBatchBytes: math.MaxInt32})
	return decoded.Block, err
}
