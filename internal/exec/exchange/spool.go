package exchange

import (
	"cmp"
	"encoding/binary"
	"os"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
	"github.com/basalt/basalt/internal/wire"
)

const (
	// messageBytes is the size at which a message is sent: enough to repay a system call.
	messageBytes = 128 << 10
	// spoolShare is the part of the memory budget, as a divisor, beyond which a spool uses the disk.
	spoolShare  = 16
	lengthBytes = 4
)

// Outbox gathers batches into messages, each a run of wire frames after their lengths.
type Outbox struct {
	// Send takes a message, to which it may append.
	Send func(message []byte)

	encoder wire.Encoder
	buf     []byte
}

// Add is an exec.Consumer.
func (o *Outbox) Add(b *vector.Batch) {
	start := len(o.buf) + lengthBytes
	o.buf = o.encoder.Append(append(o.buf, make([]byte, lengthBytes)...), b)
	binary.LittleEndian.PutUint32(o.buf[start-lengthBytes:], uint32(len(o.buf)-start))
	if len(o.buf) >= messageBytes {
		o.Flush()
	}
}

// Flush sends what there is.
func (o *Outbox) Flush() {
	if len(o.buf) > 0 {
		o.buf = slices.Grow(o.buf, kernel.Padding)
		o.Send(o.buf)
		o.buf = o.buf[:0]
	}
}

// Spool holds messages until all have come: in memory at first, and then in a nameless file.
// It is safe for concurrent use.
type Spool struct {
	pool *memory.Pool
	dir  string

	mu                 sync.Mutex
	messages           []message
	inMemory, fileSize int64
	file               *os.File
	closed             bool
}

type message struct {
	rank uint64
	// data is nil for a message in the file.
	data   []byte
	offset int64
	size   int
}

// NewSpool returns an empty spool that overflows into dir.
func NewSpool(pool *memory.Pool, dir string) *Spool { return &Spool{pool: pool, dir: dir} }

// Add copies a message. Messages are replayed by rank, and then in the order of adding.
func (s *Spool) Add(rank uint64, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	m := message{rank: rank, size: len(data)}
	if s.inMemory+int64(m.size) <= s.pool.Limit()/spoolShare {
		m.data, _ = s.pool.Alloc(m.size + kernel.Padding) // A refusal only means the disk.
	}
	if m.data != nil {
		m.data, s.inMemory = m.data[:copy(m.data, data)], s.inMemory+int64(m.size)
	} else if err := s.write(&m, data); err != nil {
		return sqlerr.New(sqlerr.IOError, "could not write rows from another node to a temporary file: %w", err)
	}
	s.messages = append(s.messages, m)
	return nil
}

func (s *Spool) write(m *message, data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "spool-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	m.offset, s.fileSize = s.fileSize, s.fileSize+int64(len(data))
	_, err = s.file.WriteAt(data, m.offset)
	return err
}

// Bytes is the size of all messages.
func (s *Spool) Bytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inMemory + s.fileSize
}

// read returns a message, using buf if it is in the file.
func (s *Spool) read(m message, buf *[]byte) ([]byte, error) {
	if m.data != nil {
		return m.data, nil
	}
	*buf = memory.Resize(nil, *buf, m.size+kernel.Padding)
	if _, err := s.file.ReadAt((*buf)[:m.size], m.offset); err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not read rows back from a temporary file: %w", err)
	}
	return (*buf)[:m.size], nil
}

// Each gives visit a copy of each message of a complete spool.
func (s *Spool) Each(visit func(message []byte) error) error {
	var buf, copied []byte
	for _, m := range s.messages {
		data, err := s.read(m, &buf)
		if err == nil {
			copied = append(copied[:0], data...)
			err = visit(copied)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Replay pushes the rows of a complete spool.
func (s *Spool) Replay(q *exec.Query, columns []types.Type, out exec.Sink) {
	slices.SortStableFunc(s.messages, func(a, b message) int { return cmp.Compare(a.rank, b.rank) })
	q.Parallel(len(s.messages), func(w *exec.Worker) func(int) {
		push, b := out(w), vector.NewBatch(w.Arena, columns)
		var decoder wire.Decoder
		var buf []byte
		return func(i int) {
			rest, err := s.read(s.messages[i], &buf)
			for exec.Must(err); len(rest) > 0; {
				end := lengthBytes + int(binary.LittleEndian.Uint32(rest))
				exec.Must(decoder.Decode(b, rest[lengthBytes:end]))
				push(b)
				rest = rest[end:]
			}
		}
	})
}

// Close frees the spool. Messages that come later are dropped.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.messages {
		if m.data != nil {
			s.pool.Free(m.data)
		}
	}
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is wanted any more.
	}
	s.messages, s.file, s.closed = nil, nil, true
}
