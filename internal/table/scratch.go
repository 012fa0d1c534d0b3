package table

import (
	"context"
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

// scratch is a segment that is never committed, in which rows wait for memory. Neighbouring
// buckets share its slabs, so that thousands of buckets do not cut it into crumbs.
type scratch struct {
	*stream
	rows int64

	// These are set by startReading.
	slabs  []segment.Slab
	starts []int64 // the first row of each slab
}

// stretch is some rows of a scratch segment, which are all of one bucket.
type stretch struct {
	bucket   catalog.Bucket
	from, to int64
}

func (t *Txn) newScratch(ctx context.Context, l layout, slabBytes int) *scratch {
	return &scratch{stream: newStream(t.newOutput(ctx, l, t.scratchDestination(l.relation), slabBytes), 0)}
}

func (s *scratch) put(bucket catalog.Bucket, batch *vector.Batch) (stretch, error) {
	from := s.rows
	s.rows += int64(batch.Len)
	// In batches, since a stream measures all that it is offered for each slab that it fills.
	part := s.newBatch()
	defer part.Release()
	for at := 0; at < batch.Len; at += vector.BatchRows {
		part.Slice(batch, at, min(at+vector.BatchRows, batch.Len))
		if err := s.add(part); err != nil {
			return stretch{}, err
		}
	}
	return stretch{bucket, from, s.rows}, nil
}

// startReading ends the writing.
func (s *scratch) startReading() error {
	groups, err := s.finish()
	if err != nil {
		return err
	}
	var sources []source
	for _, group := range groups {
		if sources, err = s.txn.store.appendGroup(s.ctx, sources, s.layout, group); err != nil {
			return err
		}
	}
	s.slabs = slabsOf(sources)
	var start int64
	for _, slab := range s.slabs {
		s.starts, start = append(s.starts, start), start+int64(slab.Rows())
	}
	return nil
}

// read gives the rows of some stretches, which ascend, to add.
func (s *scratch) read(stretches []stretch, add func(catalog.Bucket, *vector.Batch) error) error {
	arena := s.txn.store.pool.NewArena()
	defer arena.Close()
	reader, part := newSlabReader(s.ctx, arena, s.layout), vector.NewBatch(arena, s.relation.Types())
	defer reader.close()
	var start, end int64 // the rows of the reader's batch
	for _, wanted := range stretches {
		if slab, _ := slices.BinarySearch(s.starts, wanted.from+1); s.starts[slab-1] >= end {
			reader.start(s.slabs[slab-1:])
			end = s.starts[slab-1]
		}
		for from := wanted.from; from < wanted.to; from = min(end, wanted.to) {
			for from >= end {
				batch, err := reader.next()
				if err != nil {
					return err
				}
				start, end = end, end+int64(batch.Len)
			}
			part.Slice(reader.batch, int(from-start), int(min(end, wanted.to)-start))
			if err := add(wanted.bucket, part); err != nil {
				return err
			}
		}
	}
	return nil
}
