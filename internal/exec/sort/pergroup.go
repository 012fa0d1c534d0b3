package sort

import (
	"bytes"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/vector"
)

// PerGroup is exec.Limit for each run of rows with equal keys.
type PerGroup struct {
	Input         exec.Input
	Keys          []order.Key
	Offset, Count int64
}

// Run implements exec.Operator.
func (p *PerGroup) Run(q *exec.Query, out exec.Sink) {
	// The rows leave as one morsel, whichever of the input's workers has the turn.
	q.Parallel(1, func(w *exec.Worker) func(int) {
		push := exec.Kept(w, len(p.Input.Types), out(w))
		encoder, keys := order.NewEncoder(p.Keys), w.Vector()
		var current []byte
		var seen int64
		var keep vector.Mask
		limit := func(b *vector.Batch) {
			encoder.Encode(b, keys)
			keep = keep.None(b.Len)
			for row := range b.Len {
				if !bytes.Equal(current, keys.Bytes(row)) {
					current, seen = append(current[:0], keys.Bytes(row)...), 0
				}
				if seen >= p.Offset && (p.Count < 0 || seen-p.Offset < p.Count) {
					keep.Set(row)
				}
				seen++
			}
			push(b, keep)
		}
		return func(int) { p.Input.Run(q, exec.InOrder(p.Input.Types, limit)) }
	})
}
