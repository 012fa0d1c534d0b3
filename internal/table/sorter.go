package table

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/order"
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
	// A bucket of passedBytes, which has had none of the last passedBytes, is written at once.
	passedBytes = 32 << 20
	// A spill is cut into about spillSlabs, so that reading some buckets back reads little else.
	spillSlabs            = 128
	leastScratchSlabBytes = 64 << 10
)

// sorter is a sink that deals rows to their buckets, and sorts each by the clustering key.
//
// Input in time order is written as it goes. Otherwise, when memory is full, buckets that are large,
// or sizeable and left behind, become groups. The rest would make a swarm of tiny files, so they
// wait in one scratch segment until the end.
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

	// nextLook is the addedBytes at which to look for passed buckets, unless the input is
	// scattered: it has come back to one that was written.
	nextLook  int
	scattered bool

	scratch *scratch
}

type bucketRows struct {
	rows *vector.Batch
	// lastAdded is the sorter's addedBytes when the bucket last got rows.
	lastAdded int
	// written says that the bucket was once taken to be passed.
	written bool
	// spilled lists the bucket's rows in the scratch segment.
	spilled      []stretch
	spilledBytes int
}

func clusteringKeys(relation *catalog.Relation) (keys []order.Key) {
	for _, id := range relation.Options.ClusteringKey {
		keys = append(keys, order.Key{Column: relation.Ordinal(id)})
	}
	return keys
}

func (t *Txn) newSorter(ctx context.Context, l layout) *sorter {
	t.store.sorters.Add(1)
	out := t.newTableOutput(ctx, l)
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
	if s.scattered || s.addedBytes < s.nextLook {
		return nil
	}
	s.nextLook = s.addedBytes + passedBytes/2
	return s.writePassed(passedBytes, passedBytes)
}

// writePassed writes the buckets of some size that have had none of the last idleBytes.
func (s *sorter) writePassed(leastBytes, idleBytes int) error {
	for _, bucket := range slices.Sorted(maps.Keys(s.buckets)) {
		b := s.buckets[bucket]
		size := ownedBytes(b.rows)
		s.scattered = s.scattered || b.written && size >= sizeableBytes
		if len(b.spilled) == 0 && b.lastAdded < s.addedBytes-idleBytes && size >= leastBytes {
			b.written = true
			if err := s.write(bucket); err != nil {
				return err
			}
		}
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
	if err := s.writePassed(min(sizeableBytes, budget/16), budget/2); err != nil || s.heldBytes <= budget*3/4 {
		return err
	}
	for _, bucket := range slices.Sorted(maps.Keys(s.buckets)) {
		var err error
		if b := s.buckets[bucket]; ownedBytes(b.rows) >= budget/4 {
			err = s.write(bucket)
		} else {
			err = s.spill(bucket)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// take removes a bucket's rows from the sorter.
func (s *sorter) take(b *bucketRows) *vector.Batch {
	rows := b.rows
	b.rows, s.heldBytes = s.newBatch(), s.heldBytes-ownedBytes(rows)
	return rows
}

func (s *sorter) spill(bucket catalog.Bucket) error {
	b := s.buckets[bucket]
	if b.rows.Len == 0 {
		return nil
	}
	if s.scratch == nil {
		s.scratch = s.txn.newScratch(s.ctx, s.layout, max(s.budget()/spillSlabs, leastScratchSlabBytes))
	}
	rows := s.take(b)
	defer rows.Release()
	place, err := s.scratch.put(bucket, rows)
	b.spilled, b.spilledBytes = append(b.spilled, place), b.spilledBytes+ownedBytes(rows)
	return err
}

// write sorts a bucket's rows in memory, and makes them a group.
func (s *sorter) write(bucket catalog.Bucket) error {
	if s.buckets[bucket].rows.Len == 0 {
		return nil
	}
	rows := s.take(s.buckets[bucket])
	var sorted []uint32
	if len(s.keys) > 0 {
		sorted = order.RowsParallel(s.ctx, s.arena, rows, s.keys, s.workers)
	}
	total, rowBytes := rows.Len, ownedBytes(rows)/rows.Len+1
	var unencoded atomic.Int64
	unencoded.Store(int64(total))
	for from := 0; from < total; {
		count := max(1, min(s.slabRows(), s.slabBytes()/rowBytes, total-from))
		done := func() {
			if unencoded.Add(-int64(count)) == 0 {
				rows.Release()
				memory.Free(s.arena, sorted)
			}
		}
		if err := s.submit(slabJob{bucket: bucket, startsGroup: from == 0, rows: rowsOf(rows, sorted, from, from+count), done: done}); err != nil {
			return err
		}
		from += count
	}
	return nil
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

func (s *sorter) finish() (_ []*catalog.Group, err error) {
	s.deal()
	var spilled []catalog.Bucket
	for _, bucket := range slices.Sorted(maps.Keys(s.buckets)) {
		if len(s.buckets[bucket].spilled) == 0 {
			err = s.write(bucket)
		} else {
			spilled, err = append(spilled, bucket), s.spill(bucket)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(spilled) > 0 {
		err = s.scratch.startReading()
	}
	for len(spilled) > 0 && err == nil {
		spilled, err = s.writeSpilled(spilled)
	}
	if err != nil {
		return nil, err
	}
	return s.output.finish()
}

// writeSpilled reads back as many of the first buckets as fit, writes them, and returns the rest.
func (s *sorter) writeSpilled(buckets []catalog.Bucket) (rest []catalog.Bucket, err error) {
	var stretches []stretch
	n, size := 0, 0
	for ; n < len(buckets); n++ {
		b := s.buckets[buckets[n]]
		if size += b.spilledBytes; n > 0 && size > s.budget() {
			break
		}
		stretches = append(stretches, b.spilled...)
	}
	slices.SortFunc(stretches, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
	err = s.scratch.read(stretches, func(bucket catalog.Bucket, batch *vector.Batch) error {
		if s.addTo(bucket, batch); ownedBytes(s.buckets[bucket].rows) > s.budget() {
			return s.write(bucket)
		}
		return nil
	})
	for i := 0; i < n && err == nil; i++ {
		err = s.write(buckets[i])
	}
	return buckets[n:], err
}
