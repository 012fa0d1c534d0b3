package pgwire

import (
	"encoding/binary"
	"math"
	"net"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/sqlerr"
)

// spillBytes is how much of a long reply gathers before it is written.
const spillBytes = 64 << 10

// sender gathers whole messages for the client. The first failure sticks, and flush reports it.
// It is safe for concurrent use, since progress is sent beside a statement's own output.
type sender struct {
	socket net.Conn

	mu     sync.Mutex
	buffer []byte
	err    error
}

func (s *sender) send(message pgproto3.BackendMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	buffer, err := message.Encode(s.buffer)
	if err != nil {
		s.err = fatal{err}
		return
	}
	s.buffer = buffer
}

func (s *sender) sendBody(kind byte, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buffer = append(appendHeader(s.buffer, kind, len(body)), body...)
}

// sendEach sends n messages of one kind, whose bodies are printed straight into the buffer.
func (s *sender) sendEach(kind byte, n int, appendBody func(dst []byte, i int) []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The buffer takes only finished messages, so a failure never leaves half of one.
	for i := 0; i < n && s.err == nil; i++ {
		lengthAt := len(s.buffer) + 1
		buffer := appendBody(appendHeader(s.buffer, kind, 0), i)
		if len(buffer)-lengthAt > math.MaxInt32 {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a result row is longer than the limit of 2 GiB")
		}
		binary.BigEndian.PutUint32(buffer[lengthAt:], uint32(len(buffer)-lengthAt))
		if s.buffer = buffer; len(buffer) > spillBytes {
			s.write()
		}
	}
	return s.err
}

// complete sends CommandComplete.
func (s *sender) complete(tag string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buffer = append(append(appendHeader(s.buffer, 'C', len(tag)+1), tag...), 0)
}

func appendHeader(dst []byte, kind byte, bodyBytes int) []byte {
	return binary.BigEndian.AppendUint32(append(dst, kind), uint32(lengthBytes+bodyBytes))
}

func (s *sender) flush() error { return s.flushPast(0) }

// spill flushes if much has gathered.
func (s *sender) spill() error { return s.flushPast(spillBytes) }

func (s *sender) flushPast(bytes int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.buffer) > bytes {
		s.write()
	}
	return s.err
}

// write empties the buffer. The caller holds the lock.
func (s *sender) write() {
	if s.err == nil {
		if _, err := s.socket.Write(s.buffer); err != nil {
			s.err = lost(err)
		}
	}
	s.buffer = s.buffer[:0]
	if cap(s.buffer) > 4*spillBytes {
		s.buffer = nil // One huge row must not stay with the connection.
	}
}

// response is the wire form of an error or notice whose position, if any, is in text.
func response(severity string, e *sqlerr.Error, text string) *pgproto3.NoticeResponse {
	r := &pgproto3.NoticeResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.Code),
		Message: printable(e.Message), Detail: printable(e.Detail), Hint: printable(e.Hint), Where: printable(e.Where),
	}
	if e.Position > 0 && e.Position <= len(text)+1 {
		r.Position = int32(utf8.RuneCountInString(text[:e.Position-1]) + 1)
	}
	if e == session.ErrResultChanged {
		r.Routine = "RevalidateCachedQuery" // Drivers know this name, and prepare the statement again.
	}
	return r
}

// printable keeps input that a message quotes from ending its field or breaking its encoding.
func printable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
