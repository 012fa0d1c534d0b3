package catalog

import (
	"bytes"
	"fmt"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/page"
)

// ErrInputsChanged refuses a compaction whose inputs are no longer what it read.
var ErrInputsChanged = sqlerr.New(sqlerr.SerializationFailure, "the inputs of a compaction changed while it ran")

// Page is a page that is durable in a log.
type Page struct {
	Log   foundation.FileID
	Nodes []string
	Space ID
	// Previous is the table's frame before Frame, whether or not that one was committed.
	Frame, Previous page.Ref
	Rows            int64
}

// Current returns the table as it is now, or an error if it was dropped.
func (s *Snapshot) Current(table *Relation) (*Relation, error) {
	current := s.RelationByID(table.ID)
	if current == nil {
		return nil, droppedMeanwhile(sqlerr.UndefinedTable, "%s %q", table.Kind(), table.Name)
	}
	return current, nil
}

// appendPart gives a part the next block ID and, unless it has one, the last position.
func (e *Edit) appendPart(table *Relation, part Part) error {
	if current, err := e.Current(table); err != nil {
		return err
	} else if current.Rules != table.Rules {
		return ConcurrentUpdate(table, "altered")
	}
	e.LastBlock++
	if part.Position == "" {
		part.Table, part.Position, part.FirstBlock = table.ID, e.LastBlock.position(), e.LastBlock
	}
	part.LastBlock = e.LastBlock
	e.setPart(table.ID, part.Position, &part)
	return nil
}

// AppendGroup adds a segment group, whose files are durable, to the end of a table.
func (e *Edit) AppendGroup(table *Relation, group *Group) error {
	return e.appendPart(table, Part{Group: group})
}

// AppendPage adds a page to the end of a table. It extends the last run if the page follows it
// directly, so that any number of small commits rewrite one record. A page whose commit failed
// breaks the chain, and is in no run.
func (e *Edit) AppendPage(table *Relation, p Page) error {
	part, run := Part{}, Run{Log: p.Log, Nodes: p.Nodes, Space: p.Space}
	if last := e.Contents(table.ID).openRun(p.Log.Epoch); last != nil && last.Run.Log == p.Log && last.Run.Last == p.Previous {
		part, run = *last, *last.Run
	}
	run.Last = p.Frame
	run.Written = Tally{run.Written.Pages + 1, run.Written.Rows + p.Rows, run.Written.Bytes + p.Frame.Length}
	part.Run = &run
	return e.appendPart(table, part)
}

// Commits that take turns between nodes would each begin a run. So once a table ends in
// orderedRuns runs, a node extends its own although others follow, which keeps the order of each
// node's commits only. It looks for its own among the last searchedRuns.
const (
	orderedRuns  = 32
	searchedRuns = 1024
)

// openRun returns the run that a node's next page may extend, or nil.
func (c *Contents) openRun(epoch uint32) (own *Part) {
	it := c.parts.Iterator()
	it.Last()
	for runs := 1; runs <= searchedRuns && !it.Done(); runs++ {
		_, part, _ := it.Prev()
		if part.Run == nil {
			break
		}
		if own == nil && part.Run.Log.Epoch == epoch {
			own = part
		}
		if own != nil && (runs == 1 || runs >= orderedRuns) {
			return own
		}
	}
	return nil
}

// SameRows reports whether two parts, which may be nil, differ at most in where repair has put their files.
func (p *Part) SameRows(other *Part) bool {
	if p == nil || other == nil || p.Group == nil || other.Group == nil {
		return p == other || bytes.Equal(encode("", p), encode("", other))
	}
	return p.SameStorage(other) && p.Serial() == other.Serial()
}

// Truncate removes the rows that a table had in an earlier snapshot. Rows committed since then
// stay, just as if their writers had waited for a lock.
func (e *Edit) Truncate(table *Relation, seen *Snapshot) error {
	current, err := e.Current(table)
	if err != nil {
		return err
	}
	for part := range e.Contents(table.ID).Parts() {
		was, _ := seen.Contents(table.ID).parts.Get(part.Position)
		switch {
		case part.FirstBlock > seen.LastBlock:
		case part.SameStorage(was) && part.Serial() != was.Serial():
			return ConcurrentUpdate(table, "changed")
		case part.LastBlock <= seen.LastBlock:
			e.setPart(table.ID, part.Position, nil)
		case part.Run != nil && was != nil:
			rest, run := *part, *part.Run
			rest.FirstBlock, rest.Run, run.Truncated, run.Deltas = seen.LastBlock+1, &run, was.Run.Written, nil
			e.setPart(table.ID, part.Position, &rest)
		default:
			return ConcurrentUpdate(table, "compacted")
		}
	}
	truncated := *current
	truncated.Truncations++
	e.putObject(&truncated)
	return nil
}

// ConcurrentUpdate is the error of a transaction that lost a race for a table.
func ConcurrentUpdate(table *Relation, how string) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: table %q was %s by a concurrent transaction", table.Name, how).
		WithHint("The transaction might succeed if retried.")
}

// Replace swaps parts of one table, given in load order, for groups that hold the same rows.
func (e *Edit) Replace(inputs []*Part, outputs []*Group) error {
	first := inputs[0]
	merged := Part{Table: first.Table, FirstBlock: first.FirstBlock}
	var missingRows int64
	for _, input := range inputs {
		if now, _ := e.Contents(first.Table).parts.Get(input.Position); !now.SameRows(input) {
			return ErrInputsChanged
		}
		merged.FirstBlock, merged.LastBlock = min(merged.FirstBlock, input.FirstBlock), max(merged.LastBlock, input.LastBlock)
		merged.ChangedAt = max(merged.ChangedAt, input.ChangedAt)
		missingRows += input.Size().Rows
		e.setPart(first.Table, input.Position, nil)
	}
	for i, group := range outputs {
		output := merged
		last := len(inputs) - 1
		output.Position, output.Group = inputs[min(i, last)].Position, group
		if i >= last && len(outputs) > len(inputs) {
			output.Position += Position(fmt.Sprintf(".%08x", i))
		}
		missingRows -= output.Size().Rows
		e.setPart(first.Table, output.Position, &output)
	}
	if missingRows != 0 {
		return sqlerr.New(sqlerr.Internal, "a compaction of table %d would lose %d rows", first.Table, missingRows)
	}
	return nil
}
