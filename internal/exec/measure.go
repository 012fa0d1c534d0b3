package exec

import (
	"sync/atomic"
	"time"

	"github.com/basalt/basalt/internal/vector"
)

// Measured counts an operator's rows and time, for EXPLAIN ANALYZE.
type Measured struct {
	Input Operator

	ran        bool
	elapsed    time.Duration
	rows       atomic.Int64
	downstream []time.Duration // by worker
}

// Run implements Operator.
func (m *Measured) Run(q *Query, out Sink) {
	m.ran, m.downstream = true, make([]time.Duration, q.Workers)
	defer func(start time.Time) { m.elapsed = time.Since(start) }(time.Now())
	m.Input.Run(q, func(w *Worker) Consumer {
		push := out(w)
		return func(b *vector.Batch) {
			m.rows.Add(int64(b.Len))
			start := time.Now()
			push(b)
			m.downstream[w.ID] += time.Since(start)
		}
	})
}

// Include adds the Result of a copy that ran on another node, at the same time as the other copies.
func (m *Measured) Include(rows int64, elapsed time.Duration, ran bool) {
	m.rows.Add(rows)
	m.elapsed, m.ran = max(m.elapsed, elapsed), m.ran || ran
}

// Result returns the rows produced, and the time that the operator and its inputs took, without
// that of the operators which it pushed into. It returns false if the operator never ran.
func (m *Measured) Result() (rows int64, elapsed time.Duration, ran bool) {
	var downstream, workers time.Duration
	for _, d := range m.downstream {
		if d > 0 {
			downstream += d
			workers++
		}
	}
	return m.rows.Load(), max(m.elapsed-downstream/max(workers, 1), 0), m.ran
}
