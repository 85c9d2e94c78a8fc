package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/segmentio/kafka-go"
)

const (
	frameHeaderSize  = 8         // size and correlation ID
	maxResponseBytes = 128 << 20 // of anything but a fetch
	maxFetchBytes    = 1 << 30
)

var (
	errMalformed  = errors.New("malformed response")
	errUnanswered = errors.New("the broker's response leaves the partition out")
)

// brokerError turns an error code into an error, or nil.
func brokerError(code int16) error {
	if code == 0 {
		return nil
	}
	return kafka.Error(code)
}

// writer encodes Kafka's primitive types. The bufio.Writer keeps the first error until Flush.
type writer struct{ out *bufio.Writer }

func (w writer) bytes(b []byte) { _, _ = w.out.Write(b) }
func (w writer) int8(v int8)    { _ = w.out.WriteByte(byte(v)) }
func (w writer) int16(v int16)  { w.bytes(binary.BigEndian.AppendUint16(w.room(), uint16(v))) }
func (w writer) int32(v int32)  { w.bytes(binary.BigEndian.AppendUint32(w.room(), uint32(v))) }
func (w writer) int64(v int64)  { w.bytes(binary.BigEndian.AppendUint64(w.room(), uint64(v))) }
func (w writer) room() []byte   { return w.out.AvailableBuffer() }

func (w writer) string(s string) {
	w.int16(int16(len(s)))
	_, _ = w.out.WriteString(s)
}

func stringSize(s string) int { return 2 + len(s) }

// reader decodes one response as it arrives. After the first error every method returns zero.
type reader struct {
	in   *bufio.Reader
	left int // bytes of the response not yet read
	err  error
}

// claim takes n bytes from what is left of the response, if it has that many.
func (r *reader) claim(n int) bool {
	if r.err == nil && (n < 0 || n > r.left) {
		r.err = fmt.Errorf("%w: a field of %d bytes where %d are left", errMalformed, n, r.left)
	}
	if r.err != nil {
		return false
	}
	r.left -= n
	return true
}

// view returns the next n bytes, valid until the next read; n must fit the connection's buffer.
func (r *reader) view(n int) []byte {
	if !r.claim(n) {
		return nil
	}
	b, err := r.in.Peek(n)
	if r.err = err; err != nil {
		return nil
	}
	_, _ = r.in.Discard(n) // cannot fail after Peek
	return b
}

func (r *reader) int16() int16 {
	if b := r.view(2); b != nil {
		return int16(binary.BigEndian.Uint16(b))
	}
	return 0
}

func (r *reader) int32() int32 {
	if b := r.view(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

func (r *reader) int64() int64 {
	if b := r.view(8); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

func (r *reader) millis() time.Duration { return time.Duration(r.int32()) * time.Millisecond }

// string returns a string's bytes, valid until the next read. Null reads as empty.
func (r *reader) string() []byte { return r.view(max(0, int(r.int16()))) }

// count returns the length of an array whose elements have at least each bytes. Null reads as empty.
func (r *reader) count(each int) int {
	n := max(0, int(r.int32()))
	if r.err == nil && n > r.left/each {
		r.err = fmt.Errorf("%w: %d elements where %d bytes are left", errMalformed, n, r.left)
	}
	if r.err != nil {
		return 0
	}
	return n
}

// bytes reads a byte field into an allocation of its own. Null and empty both read as nil.
func (r *reader) bytes() []byte {
	n := int(r.int32())
	if n <= 0 || !r.claim(n) {
		return nil
	}
	b := make([]byte, n)
	_, r.err = io.ReadFull(r.in, b)
	return b
}

// finish returns the first error, counting bytes left over as one.
func (r *reader) finish() error {
	if r.err == nil && r.left > 0 {
		return fmt.Errorf("%w: %d bytes too many", errMalformed, r.left)
	}
	return r.err
}

// place names a partition.
type place struct {
	topic     string
	partition int32
}

// placed is an element of a fetch or produce request.
type placed interface{ place() place }

// byTopic yields each run of neighbours that have the same topic.
func byTopic[P placed](partitions []P) iter.Seq2[string, []P] {
	return func(yield func(string, []P) bool) {
		for rest := partitions; len(rest) > 0; {
			topic, n := rest[0].place().topic, 1
			for n < len(rest) && rest[n].place().topic == topic {
				n++
			}
			if !yield(topic, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// topicsSize returns the length of a request's array of topics, and its size without the partitions.
func topicsSize[P placed](partitions []P) (topics int32, size int) {
	for topic := range byTopic(partitions) {
		topics++
		size += stringSize(topic) + 4
	}
	return topics, 4 + size
}

// eachAnswer walks a response's array of topics and their partitions. It calls read with the
// partition's index in asked, and read consumes the fields that follow the partition number.
func eachAnswer[P placed](r *reader, asked []P, read func(i int)) {
	var index map[place]int // built only if the broker answers in an order of its own
	next := 0
	for range r.count(6) {
		var topic string
		if name := r.string(); next < len(asked) && string(name) == asked[next].place().topic {
			topic = asked[next].place().topic
		} else {
			topic = string(name)
		}
		for range r.count(6) {
			at := place{topic, r.int32()}
			if r.err != nil {
				return
			}
			if next >= len(asked) || asked[next].place() != at {
				if index == nil {
					index = make(map[place]int, len(asked))
					for i, p := range asked {
						index[p.place()] = i
					}
				}
				var known bool
				if next, known = index[at]; !known {
					r.err = fmt.Errorf("%w: it answers for %q partition %d unasked", errMalformed, at.topic, at.partition)
					return
				}
			}
			read(next)
			next++
		}
	}
}
