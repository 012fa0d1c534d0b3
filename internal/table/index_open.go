package table

import (
	"fmt"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/index"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

// indexedSlab is a stored slab with the indexes of its columns.
type indexedSlab struct {
	segment.Slab
	indexes []columnIndex
}

type columnIndex struct {
	ordinal int
	kind    index.Kind
	slab    *index.Slab
}

// Index implements index.Indexed.
func (s *indexedSlab) Index(ordinal int, kind index.Kind) (_ *index.Slab, stale vector.Mask) {
	for _, ix := range s.indexes {
		if ix.ordinal == ordinal && ix.kind == kind {
			return ix.slab, nil
		}
	}
	return nil, nil
}

// indexIdentity ties an index file to the rows that it was built from.
func (s *Store) indexIdentity(group *catalog.Group, piece *catalog.IndexPiece) index.Identity {
	return index.Identity(fmt.Sprintf("%x/%d/%s/%d", s.files.identity(group.Segments[0].Identity()), piece.Column, piece.Kind, piece.First))
}

// withIndexes gives the slabs of a segment the indexes that its group has. It reads nothing.
func (s *Store) withIndexes(l layout, ref *SegmentRef, slabs []segment.Slab) []segment.Slab {
	var positions []int
	for _, d := range ref.Group.Deltas {
		if !l.relation.CanUse(d) {
			continue
		}
		if positions == nil {
			positions = ref.positions(len(slabs))
		}
		piece, file := d.Index, s.groups.disks.Open(d.File.Stored(), 0)
		reader := s.opened.indexes.add(d.File.Segments[0].File, index.NewReader(s.indexIdentity(ref.Group, piece), piece.Slabs, s.cache))
		for i, position := range positions {
			if position < piece.First || position >= piece.First+piece.Slabs {
				continue
			}
			slab, ok := slabs[i].(*indexedSlab)
			if !ok {
				slab = &indexedSlab{Slab: slabs[i]}
				slabs[i] = slab
			}
			slab.indexes = append(slab.indexes, columnIndex{l.relation.Ordinal(piece.Column), piece.Kind, reader.Slab(file, position-piece.First, slab.Rows())})
		}
	}
	return slabs
}

// positions says where each of a segment's slabs is among those of its group.
func (r *SegmentRef) positions(slabs int) (positions []int) {
	for position := 0; len(positions) < slabs; position++ {
		if len(r.Group.Segments) > 1 && position == len(r.Group.Order) {
			break
		}
		if len(r.Group.Segments) == 1 || int(r.Group.Order[position]) == r.Index {
			positions = append(positions, position)
		}
	}
	return positions
}

// indexFiles lists the files of a group's indexes.
func indexFiles(group *catalog.Group) (files []*catalog.Group) {
	for _, d := range group.Deltas {
		if d.Kind == catalog.IndexRows {
			files = append(files, d.File)
		}
	}
	return files
}
