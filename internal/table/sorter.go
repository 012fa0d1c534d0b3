package table

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// sortShare is the fraction of the memory budget that sorters share for rows. Growing
	// buffers and the sort itself take up to as much again.
	sortShare = 6
	// stagingBytes of mixed rows gather before they are dealt to their buckets, so that even
	// thousands of buckets each get several rows at a time.
	stagingBytes = 8 << 20
	// sizeableBytes of rows are worth a file of their own.
	sizeableBytes = 1 << 20
)

// sorter is a sink that deals rows to their buckets, and sorts each by the clustering key.
//
// When memory is full, buckets that are large, or sizeable and left behind by the input, become groups.
// The rest would make a swarm of tiny files, so they wait in one scratch segment until the end.
type sorter struct {
	*output
	keys    []order.Key
	timeKey int // the ordinal, or -1

	buckets      map[catalog.Bucket]*bucketRows
	heldBytes    int
	addedBytes   int
	staging      *vector.Batch
	stagedBucket *vector.Vector
	piece        *vector.Batch
	times        vector.Vector

	scratch *output
	spilled int // slabs in scratch
}

type bucketRows struct {
	rows *vector.Batch
	// lastAdded is the sorter's addedBytes when the bucket last got rows.
	lastAdded int
	// spilled lists the bucket's slabs in the scratch segment.
	spilled []int
}

func clusteringKeys(relation *catalog.Relation) (keys []order.Key) {
	for _, id := range relation.Options.ClusteringKey {
		keys = append(keys, order.Key{Column: relation.Ordinal(id)})
	}
	return keys
}

func (t *Txn) newSorter(ctx context.Context, l layout) *sorter {
	t.store.sorters.Add(1)
	out := t.newOutput(ctx, l, l.relation.Options.MaxSegmentBytes())
	return &sorter{
		output: out, keys: clusteringKeys(l.relation), timeKey: l.relation.Ordinal(l.relation.Options.TimeKey),
		buckets: map[catalog.Bucket]*bucketRows{}, staging: out.newBatch(), piece: out.newBatch(),
		stagedBucket: &vector.Vector{Type: types.Int8, Arena: out.arena},
	}
}

func (s *sorter) close() {
	if s.scratch != nil {
		s.scratch.close()
	}
	s.output.close()
	s.txn.store.sorters.Add(-1)
}

func (s *sorter) budget() int {
	store := s.txn.store
	return int(store.pool.Limit() / sortShare / store.sorters.Load())
}

func (s *sorter) add(batch *vector.Batch) error {
	if batch.Len == 0 {
		return nil
	}
	if s.timeKey < 0 {
		s.addTo(0, batch)
	} else {
		s.stage(batch)
	}
	if s.heldBytes > s.budget() {
		return s.makeRoom()
	}
	return nil
}

func (s *sorter) addTo(bucket catalog.Bucket, batch *vector.Batch) {
	b := s.buckets[bucket]
	if b == nil {
		b = &bucketRows{rows: s.newBatch()}
		s.buckets[bucket] = b
	}
	size := -ownedBytes(b.rows)
	b.rows.Append(batch)
	size += ownedBytes(b.rows)
	s.heldBytes, s.addedBytes = s.heldBytes+size, s.addedBytes+size
	b.lastAdded = s.addedBytes
}

func (s *sorter) stage(batch *vector.Batch) {
	times, found := batch.Columns[s.timeKey].Flat(&s.times), vector.Vector{Arena: s.arena}
	found.Reset(types.Int8, batch.Len)
	defer found.Release()
	var (
		bucket catalog.Bucket
		lo, hi int64 = 0, -1
		mixed        = false
	)
	for row, value := range times.Words {
		if times.IsNull(row) {
			bucket, lo, hi = catalog.BucketNull, 0, -1
		} else if value < lo || value > hi {
			bucket, lo, hi = s.relation.Options.BucketOf(times.Type.Kind, value)
		}
		found.Words[row] = int64(bucket)
		mixed = mixed || found.Words[0] != int64(bucket)
	}
	if !mixed {
		s.deal()
		s.addTo(bucket, batch)
		return
	}
	s.staging.Append(batch)
	s.stagedBucket.Append(&found)
	if ownedBytes(s.staging) >= min(stagingBytes, s.budget()/4) {
		s.deal()
	}
}

// deal moves the staged rows to their buckets, and keeps their order within each.
func (s *sorter) deal() {
	if s.staging.Len == 0 {
		return
	}
	buckets := s.stagedBucket.Words
	rows := order.Rows(s.arena, &vector.Batch{Columns: []*vector.Vector{s.stagedBucket}, Len: len(buckets)}, []order.Key{{}})
	for from, to := 0, 0; from < len(rows); from = to {
		for to < len(rows) && buckets[rows[to]] == buckets[rows[from]] {
			to++
		}
		s.piece.Gather(s.staging, rows[from:to])
		s.addTo(catalog.Bucket(buckets[rows[from]]), s.piece)
	}
	memory.Free(s.arena, rows)
	s.staging.Reset()
	s.stagedBucket.Reset(types.Int8, 0)
}

func (s *sorter) makeRoom() error {
	budget := s.budget()
	buckets := slices.Sorted(maps.Keys(s.buckets))
	for _, bucket := range buckets {
		if b := s.buckets[bucket]; len(b.spilled) == 0 && b.lastAdded < s.addedBytes-budget/2 && ownedBytes(b.rows) >= min(sizeableBytes, budget/16) {
			if err := s.write(bucket); err != nil {
				return err
			}
		}
	}
	if s.heldBytes <= budget*3/4 {
		return nil
	}
	for _, bucket := range buckets {
		var err error
		if b := s.buckets[bucket]; ownedBytes(b.rows) >= budget/4 {
			err = s.write(bucket)
		} else {
			err = s.spill(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// write sorts a bucket's rows in memory, and makes them a group.
func (s *sorter) write(bucket catalog.Bucket) error {
	_, err := s.drain(s.buckets[bucket], s.output, slabJob{bucket: bucket, startsGroup: true}, s.keys)
	return err
}

func (s *sorter) spill(b *bucketRows) error {
	if s.scratch == nil {
		s.scratch = s.txn.newOutput(s.ctx, s.layout, math.MaxInt64)
	}
	slabs, err := s.drain(b, s.scratch, slabJob{}, nil)
	for range slabs {
		b.spilled = append(b.spilled, s.spilled)
		s.spilled++
	}
	return err
}

// drain hands a bucket's rows to an output, and returns how many slabs they make.
func (s *sorter) drain(b *bucketRows, out *output, job slabJob, keys []order.Key) (slabs int, err error) {
	rows := b.rows
	if rows.Len == 0 {
		return 0, nil
	}
	size, total := ownedBytes(rows), rows.Len
	b.rows, s.heldBytes = s.newBatch(), s.heldBytes-size
	var sorted []uint32
	if len(keys) > 0 {
		sorted = order.RowsParallel(s.arena, rows, keys, s.workers)
	}
	slabRows := max(1, min(segment.MaxSlabRows, out.slabBytes()/(size/total+1)))
	slabs = (total + slabRows - 1) / slabRows
	var encoded atomic.Int64
	count := int64(slabs)
	job.done = func() {
		if encoded.Add(1) == count {
			rows.Release()
			memory.Free(s.arena, sorted)
		}
	}
	for from := 0; from < total && err == nil; from += slabRows {
		job.rows = rowsOf(rows, sorted, from, min(from+slabRows, total))
		err = out.submit(job)
		job.startsGroup = false
	}
	return slabs, err
}

// rowsOf picks a range of a batch's rows, in the order of sorted unless that is nil.
func rowsOf(rows *vector.Batch, sorted []uint32, from, to int) func(*vector.Batch) *vector.Batch {
	return func(scratch *vector.Batch) *vector.Batch {
		if sorted == nil {
			scratch.Slice(rows, from, to)
		} else {
			scratch.Gather(rows, sorted[from:to])
		}
		return scratch
	}
}

func (s *sorter) finish() ([]*catalog.Group, error) {
	s.deal()
	spilled, err := s.openScratch()
	if err != nil {
		return nil, err
	}
	reader := newSlabReader(s.ctx, s.arena, s.layout)
	defer reader.close()
	for _, bucket := range slices.Sorted(maps.Keys(s.buckets)) {
		b := s.buckets[bucket]
		for _, slab := range b.spilled {
			if err := reader.copy(spilled[slab:slab+1], func(batch *vector.Batch) error {
				if s.addTo(bucket, batch); ownedBytes(b.rows) > s.budget() {
					return s.write(bucket)
				}
				return nil
			}); err != nil {
				return nil, err
			}
		}
		if err := s.write(bucket); err != nil {
			return nil, err
		}
	}
	return s.output.finish()
}

// openScratch spills the buckets that have spilled before, to make room for reading them back
// one at a time, and returns the scratch segment's slabs.
func (s *sorter) openScratch() ([]segment.Slab, error) {
	if s.spilled == 0 {
		return nil, nil
	}
	for _, b := range s.buckets {
		if len(b.spilled) > 0 {
			if err := s.spill(b); err != nil {
				return nil, err
			}
		}
	}
	groups, err := s.scratch.finish()
	if err != nil {
		return nil, err
	}
	sources, err := s.txn.store.appendGroup(s.ctx, nil, s.layout, groups[0])
	return slabsOf(sources), err
}
