package remote

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exchange"
	"github.com/basalt/basalt/internal/exec/scan"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/table"
)

const (
	// waveBytes is the size of result that a wave aims at, and maxWaveGrowth how much longer than
	// the one before it may be.
	waveBytes     = 32 << 20
	maxWaveGrowth = 32
)

// Gather returns the rows that its input gives on all the nodes that hold its tables.
type Gather struct {
	Service *Service
	Input   exec.Input
	// These list the parts of Input that depend on where it runs.
	Tables []Table
	Ranges []Ranges
	Given  []Given
	// InWaves says that Input only scans, filters and projects. It then runs on a few slabs at a
	// time, so that its rows flow in the table's order, and in bounded space.
	InWaves bool

	// shunned has the nodes that failed an attempt.
	shunned []string
	usage   []Usage
}

// Table is a scan and what it reads.
type Table struct {
	Scan *scan.Scan
	View *table.View
}

// Ranges is those of a sorted column, which follow from how its slabs are dealt.
type Ranges struct {
	*exchange.Ranges
	View    *table.View
	Ordinal int
}

// Given is an operator that stands for the rows of Source, which runs on this node.
type Given struct {
	*exchange.Given
	Source exec.Input
}

// Usage returns what each node spent, by name, after Run.
func (g *Gather) Usage() []Usage {
	slices.SortFunc(g.usage, func(a, b Usage) int { return strings.Compare(a.Node, b.Node) })
	return g.usage
}

// Run implements exec.Operator.
func (g *Gather) Run(q *exec.Query, out exec.Sink) {
	for _, given := range g.Given {
		given.Rows = g.Service.newSpool()
		defer given.Rows.Close()
		outbox := exchange.Outbox{Send: func(message []byte) { exec.Must(given.Rows.Add(0, message)) }}
		given.Source.Run(q, exec.InOrder(given.Types, outbox.Add))
		outbox.Flush()
	}
	for _, t := range g.Tables {
		q.Progress.Expect(t.View.Rows())
	}
	if !g.InWaves {
		g.runSlabs(q, 0, math.MaxInt, out)
		return
	}
	view := g.Tables[0].View
	for from, count := 0, max(g.Service.NodesOf(view), 1); from < len(view.Slabs()); {
		bytes := g.runSlabs(q, from, from+count, out)
		from += count
		count = int(max(1, min(int64(count)*maxWaveGrowth, int64(count)*waveBytes/(bytes+1))))
	}
}

// runSlabs pushes the result for some slabs of each table, and returns its size.
func (g *Gather) runSlabs(q *exec.Query, from, to int, out exec.Sink) (bytes int64) {
	for {
		a := &attempt{Gather: g, query: q, from: from, to: to, rows: g.Service.newSpool()}
		err := a.run()
		if err == nil {
			defer a.rows.Close()
			a.rows.Replay(q, g.Input.Types, out)
			return a.rows.Bytes()
		}
		a.rows.Close()
		q.Progress.Advance(-a.progress.Load())
		if errors.Is(err, errNotPortable) {
			g.runHere(q, from, to, out)
			return waveBytes
		}
		node, lost := rpc.Unreachable(err)
		if refusal := new(refusal); errors.As(err, &refusal) {
			node, lost = refusal.node, true
		}
		if !lost || q.Context.Err() != nil || slices.Contains(g.shunned, node) {
			exec.Must(err)
		}
		g.shunned = append(g.shunned, node)
	}
}

// runHere reads the slabs over the network. It is the last resort for a fragment that cannot travel.
func (g *Gather) runHere(q *exec.Query, from, to int, out exec.Sink) {
	for _, t := range g.Tables {
		slabs := t.View.Slabs()
		t.Scan.Slabs, t.Scan.Positions = slabs[from:min(to, len(slabs))], nil
		for i := range t.Scan.Slabs {
			t.Scan.Positions = append(t.Scan.Positions, from+i)
		}
	}
	g.Input.Run(q, out)
}
