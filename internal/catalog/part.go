package catalog

import (
	"fmt"
	"iter"

	"github.com/benbjohnson/immutable"

	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/page"
)

// BlockID numbers the appends of the whole cluster, in commit order.
type BlockID uint64

// Position orders a table's parts as their rows were loaded. An appended part's position spells
// its block ID. The outputs of a compaction take the positions of its inputs. If they are more,
// the rest share the last one, each with a suffix. So no position is a prefix of another.
type Position string

func (b BlockID) position() Position { return Position(fmt.Sprintf("%016x", uint64(b))) }

// Part is some of a table's rows: exactly one of Group and Run is set. It is immutable.
type Part struct {
	Table    ID
	Position Position
	// The part's rows were appended in blocks that lie between FirstBlock and LastBlock.
	FirstBlock, LastBlock BlockID
	Group                 *Group `json:",omitempty"`
	Run                   *Run   `json:",omitempty"`
	// ChangedAt is the version that last deleted or updated a row here, or in a part that this replaced.
	ChangedAt uint64 `json:",omitempty"`
	// IsDelta marks a unit whose Group is the file of one of the part's deltas. See Units.
	IsDelta bool `json:"-"`
}

// Run is consecutive pages of one table in one page log, ending with the frame Last.
type Run struct {
	Log   foundation.FileID
	Nodes []string
	Space ID `json:",omitempty"`
	Last  page.Ref
	// Written counts every page of the run, and Truncated the first ones, which are dead.
	Written   Tally
	Truncated Tally `json:",omitzero"`
	// Deltas amend the pages, oldest first.
	Deltas []Delta `json:",omitempty"`
}

// Tally measures pages.
type Tally struct{ Pages, Rows, Bytes int64 }

// Live measures the pages that count.
func (r *Run) Live() Tally {
	return Tally{r.Written.Pages - r.Truncated.Pages, r.Written.Rows - r.Truncated.Rows, r.Written.Bytes - r.Truncated.Bytes}
}

// Size measures the part, without its deleted rows. A group has no pages.
func (p *Part) Size() (size Tally) {
	if p.Run != nil {
		size = p.Run.Live()
	} else {
		for _, s := range p.Group.Segments {
			size.Rows += s.Rows
			size.Bytes += s.Bytes
		}
	}
	deleted, _ := p.Changed()
	size.Rows -= deleted
	return size
}

// Files lists the files that hold the part and its deltas.
func (p *Part) Files() (files []foundation.FileID) {
	for unit := range p.Units() {
		if unit.Run != nil {
			files = append(files, unit.Run.Log)
		} else {
			files = append(files, unit.Group.Files()...)
		}
	}
	return files
}

// Contents is the parts of a table. Snapshots share the pointer while the parts are the same.
type Contents struct {
	parts                  *immutable.SortedMap[Position, *Part]
	rows, bytes, pageBytes int64
}

var noContents = &Contents{parts: newMap[Position, *Part]()}

// Rows is the table's row count.
func (c *Contents) Rows() int64 { return c.rows }

// Bytes is the space that the rows take.
func (c *Contents) Bytes() int64 { return c.bytes }

// PageBytes is the share of Bytes that waits for conversion.
func (c *Contents) PageBytes() int64 { return c.pageBytes }

// Parts yields the parts in load order.
func (c *Contents) Parts() iter.Seq[*Part] { return values(c.parts) }

// At returns the part at a position, or nil.
func (c *Contents) At(position Position) *Part {
	part, _ := c.parts.Get(position)
	return part
}

// with returns the contents with part, or with nothing if that is nil, at a position.
func (c Contents) with(position Position, part *Part) *Contents {
	if old, ok := c.parts.Get(position); ok {
		c.count(old, -1)
	}
	if part == nil {
		c.parts = c.parts.Delete(position)
		return &c
	}
	c.parts = c.parts.Set(position, part)
	c.count(part, 1)
	return &c
}

func (c *Contents) count(part *Part, sign int64) {
	size := part.Size()
	c.rows, c.bytes = c.rows+sign*size.Rows, c.bytes+sign*size.Bytes
	if part.Run != nil {
		c.pageBytes += sign * size.Bytes
	}
}
