package index

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

// Indexed is a segment.Slab that may have indexes.
type Indexed interface {
	// Index returns an index of a column, or nil. The rows of stale, which may be nil, have had
	// other values since it was built.
	Index(ordinal int, kind Kind) (index *Slab, stale vector.Mask)
}

// Reader is an index file, which is first read when it is first searched. It is safe for concurrent
// use. Cached pages belong to the Reader, so a file should have only one.
type Reader struct {
	identity Identity
	count    int
	cache    *blob.Cache
	slabs    atomic.Pointer[[]storedSlab]
}

type storedSlab struct {
	offset           int64
	pageBytes, pages int
	sum              uint64

	directory blob.Slot
	slots     atomic.Pointer[[]blob.Slot] // of the pages
}

// NewReader returns a reader for a file of some count of slabs.
func NewReader(identity Identity, slabs int, cache *blob.Cache) *Reader {
	return &Reader{identity: identity, count: slabs, cache: cache}
}

// Slab is the index of one column of one slab.
type Slab struct {
	reader       *Reader
	file         blob.Redundant
	number, rows int
}

// Slab returns one of the file's indexes, to be read from wherever the bytes are by now.
func (r *Reader) Slab(file blob.Redundant, number, rows int) *Slab {
	return &Slab{r, file, number, rows}
}

// Close drops the file's pages from the cache.
func (r *Reader) Close() {
	slabs := r.slabs.Load()
	for i := 0; slabs != nil && i < len(*slabs); i++ {
		s := &(*slabs)[i]
		r.cache.Drop(&s.directory)
		for page, slots := 0, s.slots.Load(); slots != nil && page < len(*slots); page++ {
			r.cache.Drop(&(*slots)[page])
		}
	}
}

const damageHint = "DROP INDEX and CREATE INDEX build it again."

func damaged(file blob.Reader, format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, "index file \"%s\" is damaged: %w", file.Name(), fmt.Errorf(format, args...)).WithHint(damageHint)
}

func (s *Slab) malformed(page int) error {
	return sqlerr.New(sqlerr.DataCorrupted, "page %d of slab %d of the index %s contradicts itself", page, s.number, s.reader.identity).WithHint(damageHint)
}

func read(ctx context.Context, file blob.Reader, p []byte, offset int64) error {
	switch err := file.ReadAt(ctx, p, offset); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return damaged(file, "it ends before byte %d", offset+int64(len(p)))
	case err == nil || ctx.Err() != nil:
		return err
	default:
		return sqlerr.New(sqlerr.IOError, "could not read index file \"%s\": %w", file.Name(), err).WithHint(damageHint)
	}
}

func (r *Reader) readFooter(ctx context.Context, file blob.Reader) error {
	if file.Size() < trailerBytes {
		return damaged(file, "it has only %d bytes", file.Size())
	}
	var trailer [trailerBytes]byte
	if err := read(ctx, file, trailer[:], file.Size()-trailerBytes); err != nil {
		return err
	}
	size, version := int64(binary.LittleEndian.Uint32(trailer[:])), binary.LittleEndian.Uint32(trailer[4:])
	dataBytes := file.Size() - trailerBytes - size
	if dataBytes < 0 {
		return damaged(file, "it does not end as an index does")
	}
	summed := make([]byte, size+trailerBytes-sumBytes)
	if err := read(ctx, file, summed, dataBytes); err != nil {
		return err
	}
	if r.identity.sum(summed) != binary.LittleEndian.Uint64(trailer[trailerBytes-sumBytes:]) {
		return damaged(file, "the footer fails its checksum, or belongs to another index")
	}
	if version != formatVersion {
		return sqlerr.New(sqlerr.FeatureNotSupported, "index file \"%s\" has format version %d, but this server reads only version %d",
			file.Name(), version, formatVersion).WithHint("Use the release of Basalt that wrote it, or a newer one.")
	}
	f, slabs, offset := field.NewReader(summed[:size]), make([]storedSlab, r.count), int64(0)
	for i := range slabs {
		s := &slabs[i]
		s.offset, s.pageBytes = offset, f.Count("the size of a slab's pages", 0, int(dataBytes-offset))
		s.pages, s.sum = f.Count("a count of pages", 0, (int(dataBytes-offset)-s.pageBytes)/entryBytes), f.Uint64()
		offset += int64(s.pageBytes + s.pages*entryBytes)
	}
	if err := f.End(); err != nil {
		return damaged(file, "in the footer, %w", err)
	}
	r.slabs.CompareAndSwap(nil, &slabs)
	return nil
}

// load returns a verified range of the file.
func (s *Slab) load(ctx context.Context, slot *blob.Slot, offset int64, size int, sum uint64) (data []byte, release func(), err error) {
	if data, release, ok := slot.Get(); ok {
		return data, release, nil
	}
	return s.reader.cache.Load(ctx, slot, size, func(data []byte) error {
		return s.file.Try(ctx, func(way blob.Reader) error {
			if err := read(ctx, way, data, offset); err != nil || s.reader.identity.sum(data) == sum {
				return err
			}
			return damaged(way, "the %d bytes at byte %d fail their checksum", size, offset)
		})
	})
}

func (s *Slab) directory(ctx context.Context) (_ *storedSlab, _ directory, release func(), err error) {
	r := s.reader
	if r.slabs.Load() == nil {
		if err := s.file.Try(ctx, func(way blob.Reader) error { return r.readFooter(ctx, way) }); err != nil {
			return nil, nil, nil, err
		}
	}
	stored := &(*r.slabs.Load())[s.number]
	if stored.slots.Load() == nil {
		stored.slots.CompareAndSwap(nil, new(make([]blob.Slot, stored.pages)))
	}
	data, release, err := s.load(ctx, &stored.directory, stored.offset+int64(stored.pageBytes), stored.pages*entryBytes, stored.sum)
	return stored, data, release, err
}

func (s *Slab) page(ctx context.Context, stored *storedSlab, dir directory, i int) (data []byte, release func(), err error) {
	p := dir.page(i)
	if p.from < 0 || p.from >= p.to || p.to > stored.pageBytes {
		return nil, nil, s.malformed(i)
	}
	return s.load(ctx, &(*stored.slots.Load())[i], stored.offset+int64(p.from), p.to-p.from, dir.sum(i))
}
