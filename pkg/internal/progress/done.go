package progress

import (
	"encoding/binary"
	"math"
)

// Done has two forms, told apart by their first byte.
const (
	formRuns   = 0 // for each range, its distance from the one before and its length
	formBitmap = 1 // a bit for each offset from the committed one, lowest bit first
)

// tidy returns the parts of done that are in order and not before offset, with touching ranges joined.
func tidy(offset int64, done []Range) []Range {
	if offset < 0 {
		return nil
	}
	ranges, end := make([]Range, 0, len(done)), offset
	for _, r := range done {
		if r.From = max(r.From, end); r.From < r.To {
			ranges, end = extend(ranges, r), r.To
		}
	}
	return ranges
}

// extend adds r after ranges, joining it to the last if they touch.
func extend(ranges []Range, r Range) []Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].To == r.From {
		ranges[last].To = r.To
		return ranges
	}
	return append(ranges, r)
}

// appendDone appends at most room bytes, in the form that holds more of done or, failing that, is shorter.
func appendDone(dst []byte, offset int64, done []Range, room int) []byte {
	room-- // for the form
	runs, runsEnd := encodeRuns(offset, done, room)
	var bits int64
	if len(done) > 0 {
		bits = min(done[len(done)-1].To-offset, int64(room)*8)
	}
	if reach := runsEnd - offset; bits > reach || bits == reach && (bits+7)/8 < int64(len(runs)) {
		return append(append(dst, formBitmap), encodeBitmap(offset, done, bits)...)
	}
	return append(append(dst, formRuns), runs...)
}

// encodeRuns encodes as many ranges as fit, and returns where the last of them ends.
func encodeRuns(offset int64, done []Range, room int) (runs []byte, end int64) {
	end = offset
	for _, r := range done {
		longer := binary.AppendUvarint(binary.AppendUvarint(runs, uint64(r.From-end)), uint64(r.To-r.From))
		if len(longer) > room {
			break
		}
		runs, end = longer, r.To
	}
	return runs, end
}

func encodeBitmap(offset int64, done []Range, bits int64) []byte {
	bitmap := make([]byte, (bits+7)/8)
	for _, r := range done {
		for i := r.From - offset; i < min(r.To-offset, bits); i++ {
			bitmap[i/8] |= 1 << (i % 8)
		}
	}
	return bitmap
}

func parseDone(offset int64, b []byte) (done []Range, ok bool) {
	switch {
	case len(b) == 0, len(b) > 1 && offset < 0:
		return nil, false
	case b[0] == formRuns:
		return parseRuns(offset, b[1:])
	case b[0] == formBitmap:
		return parseBitmap(offset, b[1:])
	}
	return nil, false
}

func parseRuns(offset int64, runs []byte) (done []Range, ok bool) {
	for end := offset; len(runs) > 0; {
		var edges [2]int64
		for i := range edges {
			step, size := binary.Uvarint(runs)
			if size <= 0 || step > uint64(math.MaxInt64-end) {
				return nil, false
			}
			end += int64(step)
			edges[i], runs = end, runs[size:]
		}
		if edges[0] == edges[1] {
			return nil, false
		}
		done = extend(done, Range{From: edges[0], To: edges[1]})
	}
	return done, true
}

func parseBitmap(offset int64, bitmap []byte) (done []Range, ok bool) {
	for i := range int64(len(bitmap)) * 8 {
		if bitmap[i/8]&(1<<(i%8)) == 0 {
			continue
		}
		if i >= math.MaxInt64-offset {
			return nil, false
		}
		done = extend(done, Range{From: offset + i, To: offset + i + 1})
	}
	return done, true
}
