package join

import (
	"unsafe"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// ErrSecondRow is the fault of a scalar subquery that has several rows.
var ErrSecondRow = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")

// prober streams one worker's probe rows past the index.
type prober struct {
	lookup
	worker *exec.Worker
	build  *vector.Batch
	push   exec.Consumer
	lone   *loneRows
	// aligned says that each probe row leaves once, in place, with its match or NULLs.
	aligned bool

	// The candidate pairs: positions in the probe batch, which ascend, and in the build side.
	probeRows, buildRows []uint32
	foundRows            []uint32

	matched, unknown vector.Mask // of the probe batch
	partner          []uint32    // if aligned, each matched row's build row
	buildMatched     vector.Mask

	output, operands *pairColumns
	ev               *expr.Evaluator
	residual, test   expr.Condition
	keep, doubted    vector.Mask
	wanted           vector.Batch
}

func newProber(j *Join, ix *index, build *vector.Batch, buildMatched vector.Mask, w *exec.Worker, push exec.Consumer) *prober {
	p := &prober{
		lookup: newLookup(j, ix), worker: w, build: build, push: push, buildMatched: buildMatched,
		aligned:   j.Pairs && j.Probe.Rows == Unmatched && build.Len > 0 && (j.Single || ix.starts == nil),
		probeRows: memory.Raw[uint32](w.Arena, vector.BatchRows), buildRows: memory.Raw[uint32](w.Arena, vector.BatchRows),
		output: newPairColumns(w, build, j.Probe.Output, j.Build.Output),
		lone:   newLoneRows(w, &j.Probe, &j.Build, true, push),
	}
	if j.Residual == nil && j.Test == nil {
		return p
	}
	p.operands = newPairColumns(w, build, j.Probe.reads(j.Residual, j.Test), j.Build.reads(j.Residual, j.Test))
	var layout []expr.ColumnID
	for _, column := range p.operands.probeColumns {
		layout = append(layout, j.Probe.Layout[column])
	}
	for _, column := range p.operands.buildColumns {
		layout = append(layout, j.Build.Layout[column])
	}
	p.ev = w.Evaluator(layout)
	if j.Residual != nil {
		p.residual = p.ev.Condition(j.Residual)
	}
	if j.Test != nil {
		p.test = p.ev.Condition(j.Test)
	}
	return p
}

func (p *prober) probe(b *vector.Batch) {
	j := p.join
	p.find(b)
	p.matched, p.unknown = p.matched.None(b.Len), p.unknown.None(b.Len)
	if p.ev == nil {
		copy(p.matched, p.found)
	}
	if p.aligned {
		p.partner = memory.Resize(nil, p.partner, b.Len)
		clear(p.partner)
	}
	if len(p.slots) > 0 && p.index.rows != nil {
		p.foundRows = memory.Resize(nil, p.foundRows, len(p.slots))
		kernel.MaskRows(p.foundRows, p.found)
		if p.index.starts == nil {
			kernel.Gather32(p.buildRows[:len(p.slots)], p.index.rows, p.slots)
			p.consider(b, p.foundRows, p.buildRows[:len(p.slots)], true)
		} else {
			p.expand(b)
		}
	}
	switch {
	case p.aligned:
		p.keep = p.keep.All(b.Len)
		p.keep.AndNot(p.matched)
		p.push(p.output.gather(b, nil, p.partner, p.keep))
	case j.Probe.Rows != None:
		if j.KeyIsTest && p.index.hasNullKey {
			p.unknown.All(b.Len)
		} else if j.KeyIsTest && p.build.Len > 0 {
			p.unknown.Or(b.Columns[j.Probe.Keys[0]].Nulls)
		}
		p.wanted.Pick(b, j.Probe.Output)
		p.lone.emit(&p.wanted, p.matched, p.unknown)
	}
}

// expand lists the pairs of an index whose slots have several rows, a batch of them at a time.
func (p *prober) expand(b *vector.Batch) {
	j, starts, rows := p.join, p.index.starts, p.index.rows
	onlyMarksBuild, onlyMarksProbe := !j.Pairs && j.Build.Rows != None, !j.Pairs && j.Build.Rows == None
	probeRows, buildRows, n := p.probeRows[:vector.BatchRows], p.buildRows[:vector.BatchRows], 0
	kernel.Prefetch(unsafe.Pointer(&starts[0]), p.slots, 2)
	for i, slot := range p.slots {
		row, partners := p.foundRows[i], rows[starts[slot]:starts[slot+1]]
		if j.Single && p.ev == nil && len(partners) > 1 {
			panic(ErrSecondRow)
		}
		if onlyMarksBuild && p.ev == nil {
			// A slot's rows all match together, so the first speaks for the rest.
			if !p.buildMatched.Has(int(partners[0])) {
				markRows(p.buildMatched, partners)
			}
			continue
		}
		for _, partner := range partners {
			probeRows[n], buildRows[n] = row, partner
			if n++; n == vector.BatchRows {
				p.worker.Check()
				p.consider(b, probeRows, buildRows, false)
				if n = 0; onlyMarksProbe && p.matched.Has(int(row)) {
					break
				}
			}
		}
	}
	if n > 0 {
		p.consider(b, probeRows[:n], buildRows[:n], false)
	}
}

// consider applies the residual to pairs whose keys match, and records and returns the rest.
// If distinct, no probe row is in two pairs.
func (p *prober) consider(b *vector.Batch, probeRows, buildRows []uint32, distinct bool) {
	gather := func(columns *pairColumns) *vector.Batch {
		if distinct && len(probeRows) == b.Len {
			return columns.gather(b, nil, buildRows, nil)
		}
		return columns.gather(b, probeRows, buildRows, nil)
	}
	narrow := func(condition expr.Condition) {
		p.ev.Load(gather(p.operands))
		p.keep, p.doubted = p.keep.All(len(probeRows)), p.doubted.None(len(probeRows))
		if p.test == nil {
			condition(p.keep, nil)
		} else {
			condition(p.keep, p.doubted)
		}
	}
	compress := func() {
		n := 0
		for i := range p.keep.Rows() {
			probeRows[n], buildRows[n] = probeRows[i], buildRows[i]
			n++
		}
		probeRows, buildRows = probeRows[:n], buildRows[:n]
	}
	if p.residual != nil {
		narrow(p.residual)
		compress()
	}
	if p.test != nil && len(probeRows) > 0 {
		narrow(p.test)
		for i := range p.doubted.Rows() {
			p.unknown.Set(int(probeRows[i]))
		}
		compress()
	}
	if len(probeRows) == 0 {
		return
	}
	p.record(probeRows, buildRows)
	if p.join.Pairs && !p.aligned {
		p.push(gather(p.output))
	}
}

// record notes which rows of each side have matched.
func (p *prober) record(probeRows, buildRows []uint32) {
	if p.buildMatched != nil {
		markRows(p.buildMatched, buildRows)
	}
	if p.ev != nil && p.join.Probe.Rows != None {
		for _, row := range probeRows {
			if p.join.Single && p.matched.Has(int(row)) {
				panic(ErrSecondRow)
			}
			p.matched.Set(int(row))
		}
	}
	if p.aligned {
		for i, row := range probeRows {
			p.partner[row] = buildRows[i]
		}
	}
}

func markRows(m vector.Mask, rows []uint32) {
	for _, row := range rows {
		m.Set(int(row))
	}
}

// pairColumns assembles some columns of both sides for a list of pairs.
type pairColumns struct {
	probeColumns, buildColumns []int
	build                      *vector.Batch
	// dicts has a dictionary over each flat build column of strings, so that the pairs carry
	// row numbers and what is computed from a string is computed once.
	dicts   []*vector.Vector
	scratch *vector.Batch
	result  vector.Batch
}

func newPairColumns(w *exec.Worker, build *vector.Batch, probeColumns, buildColumns []int) *pairColumns {
	c := &pairColumns{
		probeColumns: probeColumns, buildColumns: buildColumns, build: build,
		dicts: make([]*vector.Vector, len(buildColumns)), scratch: w.Batch(len(probeColumns) + len(buildColumns)),
	}
	for i, column := range buildColumns {
		if v := build.Columns[column]; v.Type.Layout() == types.LayoutBytes && v.Dict == nil && v.Nulls == nil {
			c.dicts[i] = keytable.AsDictionary(v)
		}
	}
	return c
}

// gather takes all the probe rows if probeRows is nil. The build columns are NULL in unmatched.
func (c *pairColumns) gather(b *vector.Batch, probeRows, buildRows []uint32, unmatched vector.Mask) *vector.Batch {
	c.result.Pick(b, c.probeColumns)
	if c.result.Len = len(buildRows); probeRows != nil {
		for i, v := range c.result.Columns {
			c.scratch.Columns[i].Gather(v, probeRows)
			c.result.Columns[i] = c.scratch.Columns[i]
		}
	}
	for i, column := range c.buildColumns {
		v, source := c.scratch.Columns[len(c.probeColumns)+i], c.build.Columns[column]
		switch {
		case source.Len == 1:
			v.Fill(source.Type, source.Value(0), len(buildRows))
		case c.dicts[i] != nil:
			v.ResetCodes(c.dicts[i], 0)
			v.Codes, v.Len = buildRows, len(buildRows)
		default:
			v.Gather(source, buildRows)
		}
		if unmatched.Any() {
			v.AddNulls(unmatched)
			v.Const = false
		}
		c.result.Columns = append(c.result.Columns, v)
	}
	return &c.result
}
