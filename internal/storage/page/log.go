// Package page stores freshly committed rows in a log that all tables share.
//
// A log is a run of frames, one for each page. Integers are little-endian.
//
//	| checksum (8) | version (1) | table (4) | previous offset (8) | previous length (4) | page ... |
//
// The checksum covers the rest of the frame, the log's identity and the frame's offset. Each
// frame points at its table's previous one, and the catalog says where a chain ends and how long
// it is. So a reader never meets a torn tail or another table's damage, and recovery has no work.
package page

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
)

const (
	version       = 1
	checksumBytes = 8
	headerBytes   = 25
	// windowBytes is how much a reader fetches at once, since a chain's frames lie close together.
	windowBytes = 64 << 10
)

// Identity names a log for ever.
type Identity [16]byte

// Ref locates a frame. The zero Ref is none.
type Ref struct{ Offset, Length int64 }

// End is the offset after the frame.
func (r Ref) End() int64 { return r.Offset + r.Length }

// File is where a log goes.
type File interface {
	io.Writer
	Sync() error
}

// Log appends frames, on one goroutine.
type Log struct {
	file    File
	seed    uint64
	synced  int64
	pending []byte
	last    map[uint32]Ref
}

// NewLog starts a log in an empty file.
func NewLog(file File, identity Identity) *Log {
	return &Log{file: file, seed: xxh3.Hash(identity[:]), last: map[uint32]Ref{}}
}

// Add queues a page from Encode. It returns its frame, and the table's previous one.
func (l *Log) Add(table uint32, page []byte) (frame, previous Ref) {
	frame, previous = Ref{l.Size(), int64(headerBytes + len(page))}, l.last[table]
	start := len(l.pending)
	b := binary.LittleEndian.AppendUint64(l.pending, 0)
	b = append(b, version)
	b = binary.LittleEndian.AppendUint32(b, table)
	b = binary.LittleEndian.AppendUint64(b, uint64(previous.Offset))
	b = binary.LittleEndian.AppendUint32(b, uint32(previous.Length))
	l.pending = append(b, page...)
	binary.LittleEndian.PutUint64(l.pending[start:], checksum(l.pending[start:], l.seed, frame))
	l.last[table] = frame
	return frame, previous
}

// Sync makes the queued frames durable. After an error the log must not be used again.
func (l *Log) Sync() error {
	if _, err := l.file.Write(l.pending); err != nil {
		return err
	}
	l.synced, l.pending = l.Size(), l.pending[:0]
	return l.file.Sync()
}

// Size is the log's length, with the queued frames.
func (l *Log) Size() int64 { return l.synced + int64(len(l.pending)) }

func checksum(data []byte, seed uint64, frame Ref) uint64 {
	return xxh3.HashSeed(data[checksumBytes:], seed+uint64(frame.Offset))
}

// Read returns, oldest first, the verified pages of the count frames of a chain that end at last.
func Read(ctx context.Context, log blob.Reader, identity Identity, last Ref, count int) ([][]byte, error) {
	var (
		pages       [][]byte
		window      []byte
		windowStart = last.End()
		seed        = xxh3.Hash(identity[:])
	)
	for frame := last; len(pages) < count; {
		if frame.Length < headerBytes || frame.Offset < 0 || frame.End() > windowStart+int64(len(window)) {
			return nil, damaged(log, frame, "has no valid place")
		}
		if frame.Offset < windowStart {
			wanted := min(windowBytes, frame.Length*int64(count-len(pages)))
			windowStart = max(0, min(frame.Offset, frame.End()-wanted))
			window = make([]byte, frame.End()-windowStart)
			if err := log.ReadAt(ctx, window, windowStart); errors.Is(err, io.ErrUnexpectedEOF) {
				return nil, damaged(log, frame, "is cut short")
			} else if err != nil {
				return nil, err
			}
		}
		data := window[frame.Offset-windowStart:][:frame.Length]
		if binary.LittleEndian.Uint64(data) != checksum(data, seed, frame) {
			return nil, damaged(log, frame, "fails its checksum")
		}
		if data[8] != version {
			return nil, damaged(log, frame, "has an unknown format version")
		}
		pages = append(pages, data[headerBytes:])
		frame = Ref{int64(binary.LittleEndian.Uint64(data[13:])), int64(binary.LittleEndian.Uint32(data[21:]))}
	}
	slices.Reverse(pages)
	return pages, nil
}

func damaged(log blob.Reader, frame Ref, fault string) error {
	return sqlerr.New(sqlerr.DataCorrupted, "page log %q is damaged: the page at byte %d %s", log.Name(), frame.Offset, fault)
}
