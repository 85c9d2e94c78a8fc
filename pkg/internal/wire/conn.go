package wire

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

const (
	// bufferSize is the size of a connection's buffers. Larger pieces of data bypass them.
	bufferSize = 32 << 10
	// stride is how many bytes earn a transfer a new deadline, so that a slow link is not taken for a dead one.
	stride = 256 << 10
)

// conn is an authenticated connection, used by one request at a time.
type conn struct {
	socket   net.Conn
	versions map[protocol.ApiKey]int16
	clientID string
	patience time.Duration
	close    func()      // safe from any goroutine, at any time
	expiry   *time.Timer // runs while the connection is in the pool

	in  *bufio.Reader
	out *bufio.Writer

	// The request in flight:
	correlation int32
	wait        time.Duration // how long the broker may hold it
	moved       int           // bytes since the deadline was set
	answered    bool          // the response has begun
	response    reader
	throttle    time.Duration // the pause that the response asks for
}

func newConn(socket net.Conn, versions map[protocol.ApiKey]int16) *conn {
	c := &conn{socket: socket, versions: versions}
	c.in, c.out = bufio.NewReaderSize(c, bufferSize), bufio.NewWriterSize(c, bufferSize)
	return c
}

// begin starts a request that the broker may hold for wait.
func (c *conn) begin(wait time.Duration) {
	c.correlation++
	c.wait, c.answered, c.throttle = wait, false, 0
	c.extend()
}

func (c *conn) extend() {
	c.moved = 0
	_ = c.socket.SetDeadline(time.Now().Add(c.wait + c.patience)) // a closed socket fails the next read or write too
}

func (c *conn) count(n int) {
	if c.moved += n; c.moved >= stride {
		c.extend()
	}
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.socket.Read(p)
	c.answered = c.answered || n > 0
	c.count(n)
	return n, err
}

func (c *conn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = c.socket.Write(p[written:min(len(p), written+4*stride)])
		written += n
		c.count(n)
	}
	return written, err
}

// version returns the newest version of the API, from oldest to newest, that the broker speaks.
func (c *conn) version(key protocol.ApiKey, oldest, newest int16) (int16, error) {
	version, ok := c.versions[key]
	if !ok || version < oldest {
		return 0, fmt.Errorf("the broker is too old to offer %v v%d: %w", key, oldest, kafka.UnsupportedVersion)
	}
	return min(version, newest), nil
}

// header starts a request whose body has size bytes. It fits only versions without tagged fields.
func (c *conn) header(key protocol.ApiKey, version int16, size int) writer {
	w := writer{c.out}
	w.int32(int32(2 + 2 + 4 + stringSize(c.clientID) + size))
	w.int16(int16(key))
	w.int16(version)
	w.int32(c.correlation)
	w.string(c.clientID)
	return w
}

// await sends what has been written and returns the response, positioned after its correlation ID.
func (c *conn) await(limit int) (*reader, error) {
	if err := c.out.Flush(); err != nil {
		return nil, err
	}
	c.response = reader{in: c.in, left: 8}
	r := &c.response
	size, correlation := int(r.int32()), r.int32()
	switch {
	case r.err != nil:
		return nil, r.err
	case correlation != c.correlation:
		return nil, fmt.Errorf("%w: it answers another request", errMalformed)
	case size < 4 || size > limit:
		return nil, fmt.Errorf("%w: it claims %d bytes, and the limit is %d", errMalformed, size, limit)
	}
	r.left = size - 4
	return r, nil
}

// exchange sends a request in kafka-go's encoding and returns the whole response frame.
func (c *conn) exchange(req protocol.Message, version int16) ([]byte, error) {
	if err := protocol.WriteRequest(c.out, version, c.correlation, c.clientID, req); err != nil {
		return nil, err
	}
	r, err := c.await(maxResponseBytes)
	if err != nil {
		return nil, err
	}
	frame := make([]byte, frameHeaderSize+r.left)
	binary.BigEndian.PutUint32(frame, uint32(4+r.left))
	_, err = io.ReadFull(c.in, frame[frameHeaderSize:])
	return frame, err
}
