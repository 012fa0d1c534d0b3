package segment

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/field"
)

// Reader is an open segment. It is safe for concurrent use. Cached chunks belong to the Reader, so
// a file should have only one.
type Reader struct {
	file     blob.Redundant
	identity Identity
	cache    *blob.Cache

	columns  []Column
	slabs    []storedSlab
	sketches [][]byte // as stored, which for few values is far smaller
	missing  sync.Map // of missingKey to *missingChunk
}

type storedSlab struct {
	rows   int
	chunks []storedChunk
}

type storedChunk struct {
	chunkRecord
	offset int64
	slot   blob.Slot
}

// footerGuessBytes are read from the end of a file in the hope that they hold its footer, which
// saves a round trip to another node.
const footerGuessBytes = 4 << 10

// Open reads and verifies a segment's footer.
func Open(ctx context.Context, file blob.Redundant, identity Identity, cache *blob.Cache) (r *Reader, err error) {
	err = file.Try(ctx, func(way blob.Reader) error {
		r = &Reader{file: file, identity: identity, cache: cache}
		footer, err := readFooter(ctx, way, identity)
		if err != nil {
			return err
		}
		if err := r.parseFooter(footer, way.Size()-trailerBytes-int64(len(footer))); err != nil {
			return damaged(way, "in the footer, %w", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func damaged(file blob.Reader, format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, "segment file \"%s\" is damaged: %w", file.Name(), fmt.Errorf(format, args...))
}

func read(ctx context.Context, file blob.Reader, p []byte, offset int64) error {
	switch err := file.ReadAt(ctx, p, offset); {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return damaged(file, "it ends before byte %d", offset+int64(len(p)))
	case ctx.Err() != nil:
		return err
	default:
		return sqlerr.New(sqlerr.IOError, "could not read segment file \"%s\": %w", file.Name(), err)
	}
}

func readFooter(ctx context.Context, file blob.Reader, identity Identity) ([]byte, error) {
	if file.Size() < trailerBytes {
		return nil, damaged(file, "it has only %d bytes", file.Size())
	}
	end := make([]byte, min(footerGuessBytes, file.Size()))
	if err := read(ctx, file, end, file.Size()-int64(len(end))); err != nil {
		return nil, err
	}
	trailer := end[len(end)-trailerBytes:]
	size, version := int64(binary.LittleEndian.Uint32(trailer)), binary.LittleEndian.Uint32(trailer[4:])
	if string(trailer[trailerBytes-len(magic):]) != magic || size > file.Size()-trailerBytes {
		return nil, damaged(file, "it does not end as a segment does")
	}
	if unread := size + trailerBytes - int64(len(end)); unread > 0 {
		end = append(make([]byte, unread, size+trailerBytes), end...)
		if err := read(ctx, file, end[:unread], file.Size()-int64(len(end))); err != nil {
			return nil, err
		}
	}
	summed := end[int64(len(end))-size-trailerBytes : len(end)-unsummedBytes]
	if checksum(summed, identity, footerSlab, 0) != binary.LittleEndian.Uint64(trailer[8:]) {
		return nil, damaged(file, "the footer fails its checksum, or belongs to another segment")
	}
	if version != formatVersion {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "segment file \"%s\" has format version %d, but this server reads only version %d",
			file.Name(), version, formatVersion).WithHint("Use the release of Basalt that wrote it, or a newer one.")
	}
	return summed[:size], nil
}

func (r *Reader) parseFooter(footer []byte, dataBytes int64) error {
	var sections [sectionSketches + 1]field.Reader
	f := field.NewReader(footer)
	for f.Len() > 0 {
		switch tag, body := int(f.Byte()), f.Sized(); {
		case tag >= sectionColumns && tag < len(sections):
			sections[tag] = field.NewReader(body)
		case tag < firstOptionalSection:
			f.Fail("section %d is unknown", tag)
		}
	}
	r.columns = readColumns(&sections[sectionColumns])
	if err := errors.Join(f.Err(), sections[sectionColumns].End()); err != nil {
		return err
	}
	r.parseSlabs(&sections[sectionSlabs], dataBytes)
	for range r.columns {
		r.sketches = append(r.sketches, slices.Clone(sections[sectionSketches].Sized()))
	}
	return errors.Join(sections[sectionSlabs].End(), sections[sectionSketches].End())
}

func (r *Reader) parseSlabs(f *field.Reader, dataBytes int64) {
	offset := int64(0)
	for f.Len() > len(r.columns)*leastRecordBytes {
		s := storedSlab{f.Count("a slab's count of rows", 1, MaxSlabRows), make([]storedChunk, len(r.columns))}
		for i, column := range r.columns {
			s.chunks[i].chunkRecord, s.chunks[i].offset = readChunkRecord(f, column.Type, s.rows, max(dataBytes-offset, 0)), offset
			offset += int64(s.chunks[i].size)
		}
		r.slabs = append(r.slabs, s)
	}
	if offset != dataBytes {
		f.Fail("the chunks take %d bytes of the file's %d", offset, dataBytes)
	}
}

// Columns lists the stored columns. The caller must not change the result.
func (r *Reader) Columns() []Column { return r.columns }

func (r *Reader) find(columnID uint32) int {
	return slices.IndexFunc(r.columns, func(c Column) bool { return c.ID == columnID })
}

// AddToSketch counts a column's values in sketch. A column that the segment lacks has none.
func (r *Reader) AddToSketch(columnID uint32, sketch *encoding.Sketch) {
	if i := r.find(columnID); i >= 0 {
		sketch.MergeStored(r.sketches[i])
	}
}

// Close drops the segment's chunks from the cache. Those in use stay valid until they are released,
// and the caller still owns the file.
func (r *Reader) Close() {
	for _, s := range r.slabs {
		for i := range s.chunks {
			r.cache.Drop(&s.chunks[i].slot)
		}
	}
}

// Slabs returns the segment's slabs with the given columns, which are found by ID and have their
// stored types. A column that the segment lacks has its Missing value.
func (r *Reader) Slabs(columns []Column) []Slab { return r.SlabsFrom(r.file, columns) }

// SlabsFrom is Slabs for a caller who knows better where the bytes are by now. All share the cache.
func (r *Reader) SlabsFrom(file blob.Redundant, columns []Column) []Slab {
	places := make([]int, len(columns))
	for i, c := range columns {
		places[i] = r.find(c.ID)
	}
	views, slabs := make([]fileSlab, len(r.slabs)), make([]Slab, len(r.slabs))
	for i := range views {
		views[i] = fileSlab{&r.slabs[i], r, file, i, columns, places}
		slabs[i] = &views[i]
	}
	return slabs
}
