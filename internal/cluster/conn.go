package cluster

import (
	"bufio"
	"crypto/tls"
	"net"
	"sync"

	"github.com/basalt/basalt/internal/cluster/trust"
)

// readAheadBytes is several TLS records.
const readAheadBytes = 64 << 10

// conn is a TLS connection to a node. TLS would make a system call for each record of 16 KiB;
// here the records of one Write leave together.
type conn struct {
	*tls.Conn
	socket *socket
	holder trust.Holder
	closed func()

	writing sync.Mutex
}

func newConn(raw net.Conn, config *tls.Config, side func(net.Conn, *tls.Config) *tls.Conn) *conn {
	s := &socket{Conn: raw, reader: bufio.NewReaderSize(raw, readAheadBytes)}
	return &conn{Conn: side(s, config), socket: s, closed: func() {}}
}

// Node implements rpc.Conn.
func (c *conn) Node() string { return c.holder.Name }

func (c *conn) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.socket.hold()
	n, err := c.Conn.Write(p)
	if err := c.socket.flush(); err != nil {
		return 0, err
	}
	return n, err
}

// Close skips TLS's farewell, which a paused node would keep waiting.
func (c *conn) Close() error {
	c.closed()
	return c.socket.Close()
}

// socket gathers what is written between hold and flush.
type socket struct {
	net.Conn
	reader *bufio.Reader

	mu   sync.Mutex
	held *[]byte
}

var heldBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (s *socket) Read(p []byte) (int, error) { return s.reader.Read(p) }

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held == nil {
		return s.Conn.Write(p)
	}
	*s.held = append(*s.held, p...)
	return len(p), nil
}

func (s *socket) hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = heldBuffers.Get().(*[]byte)
}

func (s *socket) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.Conn.Write(*s.held)
	*s.held = (*s.held)[:0]
	heldBuffers.Put(s.held)
	s.held = nil
	return err
}
