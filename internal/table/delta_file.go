package table

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/delta"
	"github.com/basalt/basalt/internal/storage/erasure"
)

// writeDeltaFile makes bytes durable on parity_width + 1 nodes. Calls may overlap.
func (t *Txn) writeDeltaFile(ctx context.Context, relation *catalog.Relation, data []byte) (*catalog.Group, error) {
	to := t.tableDestination(relation)
	defer to.placer.Close()
	if to.placer.Usable() < to.space.Copies() {
		return nil, to.placer.Shortage(to.space.Copies())
	}
	files, err := t.store.groups.disks.NewWriter(ctx, erasure.Shape{Width: 1, Parity: to.space.ParityWidth, Copied: true}, to.placer)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	file, _ := files.Segment(0)
	if _, err := file.Write(data); err != nil {
		return nil, err
	}
	stored, err := files.Finish()
	if err != nil {
		return nil, err
	}
	return &catalog.Group{Space: to.space.ID, Segments: stored.Segments}, nil
}

// sumOf is the checksum of a delta's bytes.
func sumOf(d *catalog.Delta) uint64 {
	if d.File == nil {
		return xxh3.Hash(d.Inline)
	}
	return d.File.Segments[0].Sum
}

// readChanges reads a delta of the kind RowChanges, from any copy that is intact.
func (s *Store) readChanges(ctx context.Context, d *catalog.Delta) (changes *delta.Changes, err error) {
	data, name := d.Inline, "a delta in the metadata"
	if d.File != nil {
		data, name = make([]byte, d.Bytes()), fmt.Sprintf("delta file %q", d.File.Segments[0].File)
		if err := s.groups.disks.Open(d.File.Stored(), 0).Try(ctx, func(file blob.Reader) error {
			switch err := file.ReadAt(ctx, data, 0); {
			case errors.Is(err, io.ErrUnexpectedEOF) || err == nil && xxh3.Hash(data) != sumOf(d):
				return sqlerr.New(sqlerr.DataCorrupted, "delta file \"%s\" is damaged: it is cut short or fails its checksum", file.Name())
			case err == nil || ctx.Err() != nil:
				return err
			default:
				return sqlerr.New(sqlerr.IOError, "could not read delta file \"%s\": %w", file.Name(), err)
			}
		}); err != nil {
			return nil, err
		}
	}
	switch changes, err = delta.Decode(data); {
	case sqlerr.Is(err, sqlerr.FeatureNotSupported):
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%s cannot be read: %w", name, err)
	case err != nil:
		return nil, sqlerr.New(sqlerr.DataCorrupted, "%s is damaged: %w", name, err)
	case int64(len(changes.Deleted)) != d.Deleted:
		return nil, sqlerr.New(sqlerr.DataCorrupted, "%s deletes %d rows, and should delete %d", name, len(changes.Deleted), d.Deleted)
	}
	return changes, nil
}
