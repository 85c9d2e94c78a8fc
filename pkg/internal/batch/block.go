package batch

// Block is a run of records: one buffer, and an index that holds no pointers,
// so the garbage collector scans neither. It must not change once it is shared.
//
// The slices it hands out have no spare capacity, so appending to one never
// overwrites a neighbour. Each keeps the whole buffer alive.
type Block struct {
	buf   []byte
	index []entry
}

// entry locates one record in a Block's buffer:
//
//	keyAt   keyEnd             valueEnd               end
//	| key   | valueGap | value | headersGap | headers |
type entry struct {
	offset, time                 int64
	keyAt, keyEnd, valueEnd, end uint32
	headerCount                  uint32
	valueGap, headersGap         uint8 // widths of the value's length and of the header count
	flags                        uint8
}

const entrySize = 40

const (
	nullKey uint8 = 1 << iota
	nullValue
	brokerTime
)

// locate points e at the key, value and headers that fill b[at:], and reports
// whether they do. Headers are only checked to have room for their count.
func (e *entry) locate(b []byte, at int) bool {
	keyLen, keyAt := varint(b, at)
	keyEnd := skip(b, keyAt, keyLen)
	valueLen, valueAt := varint(b, keyEnd)
	valueEnd := skip(b, valueAt, valueLen)
	count, headersAt := varint(b, valueEnd)

	e.keyAt, e.keyEnd, e.valueEnd, e.end = uint32(keyAt), uint32(keyEnd), uint32(valueEnd), uint32(len(b))
	e.valueGap, e.headersGap = uint8(valueAt-keyEnd), uint8(headersAt-valueEnd)
	e.headerCount = uint32(count)
	if keyLen < 0 {
		e.flags |= nullKey
	}
	if valueLen < 0 {
		e.flags |= nullValue
	}

	room := int64(len(b) - headersAt)
	if count == 0 {
		return room == 0
	}
	return 0 < count && count <= room/2
}

// Of returns a block that holds copies of records and nothing else.
// Together they must be smaller than 4 GiB.
func Of(records ...Record) *Block {
	size := 0
	for i := range records {
		size += bodySize(&records[i])
	}
	b := &Block{buf: make([]byte, 0, size), index: make([]entry, len(records))}
	for i, r := range records {
		e, at := &b.index[i], len(b.buf)
		e.offset, e.time = r.Offset, r.Time
		if r.LogAppendTime {
			e.flags = brokerTime
		}
		b.buf = AppendBody(b.buf, r)
		e.locate(b.buf, at)
	}
	return b
}

// Len returns the number of records.
func (b *Block) Len() int { return len(b.index) }

// Size returns the bytes that the block keeps alive, its index included.
func (b *Block) Size() int { return cap(b.buf) + cap(b.index)*entrySize }

// Offset returns record i's offset. Decoded offsets rise, but may have gaps.
func (b *Block) Offset(i int) int64 { return b.index[i].offset }

// Time returns record i's timestamp in milliseconds.
func (b *Block) Time(i int) int64 { return b.index[i].time }

// LogAppendTime reports whether record i's timestamp is the broker's.
func (b *Block) LogAppendTime(i int) bool { return b.index[i].flags&brokerTime != 0 }

// Key returns record i's key, which is nil only if it is null.
func (b *Block) Key(i int) []byte {
	e := &b.index[i]
	if e.flags&nullKey != 0 {
		return nil
	}
	return b.buf[e.keyAt:e.keyEnd:e.keyEnd]
}

// Value returns record i's value, which is nil only if it is null.
func (b *Block) Value(i int) []byte {
	e := &b.index[i]
	if e.flags&nullValue != 0 {
		return nil
	}
	return b.buf[e.keyEnd+uint32(e.valueGap) : e.valueEnd : e.valueEnd]
}

// Headers returns record i's headers, or the zero value if it has none.
func (b *Block) Headers(i int) Headers {
	e := &b.index[i]
	if e.headerCount == 0 {
		return Headers{}
	}
	return Headers{Count: int(e.headerCount), Bytes: b.buf[e.valueEnd+uint32(e.headersGap) : e.end : e.end]}
}

// Record returns all of record i. Its slices alias the block.
func (b *Block) Record(i int) Record {
	return Record{
		Offset: b.Offset(i), Time: b.Time(i), LogAppendTime: b.LogAppendTime(i),
		Key: b.Key(i), Value: b.Value(i), Headers: b.Headers(i),
	}
}

// Keep removes the records for which keep is false. It asks once for each, in
// order, and keep may look at record i and later ones only. Memory is freed
// only if no record is left. Call it before the block is shared.
func (b *Block) Keep(keep func(i int) bool) {
	kept := 0
	for i := range b.index {
		if keep(i) {
			b.index[kept] = b.index[i]
			kept++
		}
	}
	b.index = b.index[:kept]
	if kept == 0 {
		*b = Block{}
	}
}
