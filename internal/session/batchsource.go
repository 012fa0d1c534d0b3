package session

import (
	"context"
	"sync/atomic"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// readFrom has a plan's node read a batch of any length.
func readFrom(node *plan.External, rows *vector.Batch) {
	node.Rows = float64(rows.Len)
	node.Open = func(context.Context) (vector.Source, error) { return &batchSource{rows: rows}, nil }
}

// batchSource is a vector.Source whose morsels are one batch each.
type batchSource struct {
	rows    *vector.Batch
	claimed atomic.Int64
}

func (s *batchSource) Close() error { return nil }

func (s *batchSource) NewReader(arena *memory.Arena) vector.Reader {
	return &batchReader{source: s, part: vector.NewBatch(arena, make([]types.Type, len(s.rows.Columns)))}
}

type batchReader struct {
	source   *batchSource
	part     *vector.Batch
	from, to int
}

func (r *batchReader) Claim() (morsel int, ok bool) {
	morsel = int(r.source.claimed.Add(1) - 1)
	r.from, r.to = morsel*vector.BatchRows, min((morsel+1)*vector.BatchRows, r.source.rows.Len)
	return morsel, r.from < r.to
}

func (r *batchReader) Next() (*vector.Batch, error) {
	if r.from >= r.to {
		return nil, nil
	}
	r.part.Slice(r.source.rows, r.from, r.to)
	r.from = r.to
	return r.part, nil
}
