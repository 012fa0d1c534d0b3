package segment

import (
	"context"

	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/vector"
)

// fileSlab is a stored slab, seen through a list of columns.
type fileSlab struct {
	*storedSlab
	segment *Reader
	file    blob.Redundant
	number  int
	columns []Column
	places  []int // of each column among the stored ones, or -1
}

func (s *fileSlab) Rows() int { return s.rows }

func (s *fileSlab) Deleted() vector.Mask { return nil }

func (s *fileSlab) Stats(ordinal int) *encoding.Stats {
	if place := s.places[ordinal]; place >= 0 {
		return &s.chunks[place].stats
	}
	return &s.segment.missingChunk(s.columns[ordinal], s.rows).stats
}

func (s *fileSlab) Chunk(ctx context.Context, ordinal int) (data []byte, release func(), err error) {
	place := s.places[ordinal]
	if place < 0 {
		return s.segment.missingChunk(s.columns[ordinal], s.rows).data, func() {}, nil
	}
	r, chunk := s.segment, &s.chunks[place]
	if data, release, ok := chunk.slot.Get(); ok {
		return data, release, nil
	}
	return r.cache.Load(ctx, &chunk.slot, chunk.size, func(data []byte) error {
		return s.file.Try(ctx, func(way blob.Reader) error {
			if err := read(ctx, way, data, chunk.offset); err != nil {
				return err
			}
			return s.verify(way, data, place)
		})
	})
}

// verify also parses the chunk, since only here can a fault in it be laid at the file's door.
func (s *fileSlab) verify(file blob.Reader, data []byte, place int) error {
	r, column := s.segment, s.segment.columns[place]
	if checksum(data, r.identity, s.number, column.ID) != s.chunks[place].sum {
		return damaged(file, "column %d of slab %d, at byte %d, fails its checksum", column.ID, s.number, s.chunks[place].offset)
	}
	reader := encoding.NewReader(nil)
	if err := reader.Reset(column.Type, data); err != nil {
		return damaged(file, "in column %d of slab %d, %w", column.ID, s.number, err)
	}
	if reader.Rows() != s.rows {
		return damaged(file, "column %d of slab %d has %d rows, not %d", column.ID, s.number, reader.Rows(), s.rows)
	}
	return nil
}
