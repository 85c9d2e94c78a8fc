package batch

import (
	"errors"
	"io"
)

const minOutput = 64 << 10

// output is a buffer to which one batch may add at most limit bytes.
type output struct {
	buf          []byte
	start, limit int // start is where the batch begins in buf
}

// room returns the spare capacity that the limit allows, having grown it to at
// least n bytes, or ErrTooLarge.
func (o *output) room(n int) ([]byte, error) {
	used, ceiling := len(o.buf), o.start+o.limit
	if n > ceiling-used {
		return nil, ErrTooLarge
	}
	if n > cap(o.buf)-used {
		// Double, but beyond the ceiling only as far as earlier batches justify.
		size := min(max(2*cap(o.buf), minOutput), max(ceiling, 2*o.start))
		o.buf = append(make([]byte, 0, max(size, used+n)), o.buf...)
	}
	end := min(cap(o.buf), ceiling)
	return o.buf[used:end:end], nil
}

// advance takes in n bytes that were written to the room.
func (o *output) advance(n int) { o.buf = o.buf[:len(o.buf)+n] }

func (o *output) readFrom(r io.Reader) error {
	for {
		room, full := o.room(1)
		if full != nil {
			room = make([]byte, 1) // to tell "at the limit" from "over it"
		}
		n, err := r.Read(room)
		if full != nil && n > 0 {
			return full
		}
		o.advance(n)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
