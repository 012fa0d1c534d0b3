package table

import (
	"context"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/vector"
)

// sink turns rows into segment groups. Its methods are called one at a time.
type sink interface {
	// add copies rows.
	add(*vector.Batch) error
	// finish returns the groups, which are durable.
	finish() ([]*catalog.Group, error)
	// close stops the sink's goroutines and frees its memory, whether or not it has finished.
	close()
}

// newLocalSink returns a sink for rows in any order, which works on this node.
func (t *Txn) newLocalSink(ctx context.Context, l layout) sink {
	if l.relation.Options.Ordered() {
		return newStream(t.newTableOutput(ctx, l), 0)
	}
	return t.newSorter(ctx, l)
}

// fill runs a sink over the rows that produce adds.
func fill(s sink, produce func(add func(*vector.Batch) error) error) ([]*catalog.Group, error) {
	defer s.close()
	if err := produce(s.add); err != nil {
		return nil, err
	}
	return s.finish()
}

// stream is a sink that keeps the order of its rows, which are all of one bucket.
type stream struct {
	*output
	bucket catalog.Bucket
	open   *vector.Batch
	piece  *vector.Batch
	// spare holds batches that have been encoded, and whose buffers can be filled again.
	spare chan *vector.Batch
}

func newStream(out *output, bucket catalog.Bucket) *stream {
	return &stream{output: out, bucket: bucket, open: out.newBatch(), piece: out.newBatch(), spare: make(chan *vector.Batch, out.workers+1)}
}

func (s *stream) add(batch *vector.Batch) error {
	for from := 0; from < batch.Len; {
		offered := min(batch.Len-from, s.slabRows()-s.open.Len)
		rows := rowsWithin(batch, from, offered, s.slabBytes()-ownedBytes(s.open))
		full := rows == 0 || s.open.Len+rows == s.slabRows()
		if s.open.Len == 0 {
			rows = max(rows, 1)
		}
		s.piece.Slice(batch, from, from+rows)
		s.open.Append(s.piece)
		from += rows
		if full {
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *stream) flush() error {
	slab := s.open
	err := s.submit(slabJob{
		bucket: s.bucket,
		rows:   func(*vector.Batch) *vector.Batch { return slab },
		done:   func() { s.spare <- slab },
	})
	select {
	case s.open = <-s.spare:
		s.open.Reset()
	default:
		s.open = s.newBatch()
	}
	return err
}

func (s *stream) finish() ([]*catalog.Group, error) {
	if s.open.Len > 0 {
		if err := s.flush(); err != nil {
			return nil, err
		}
	}
	return s.output.finish()
}
