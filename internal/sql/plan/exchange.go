package plan

import "github.com/basalt/basalt/internal/table"

// ExchangeKind says where an exchange takes rows from, and where to.
type ExchangeKind uint8

// The kinds. Everything beneath a Gather runs on all the nodes that hold its tables, down to any
// Publish or Scatter, whose input is on the SQL node again.
const (
	Gather    ExchangeKind = iota // from every node to the SQL node
	Publish                       // from the SQL node to every node
	Scatter                       // from the SQL node to some node
	Broadcast                     // from every node to every node
	Shuffle                       // to one node for each value of Keys
)

// Exchange moves rows between nodes.
type Exchange struct {
	Kind  ExchangeKind
	Input Node
	Keys  []Column
	// Ranges, if set, divides the one key's values in place of their hash. Home then says that the
	// key is Ranges' own column, whose rows have not left the node that scanned them.
	Ranges *Ranges
	Home   bool
}

// Ranges gives each value to the node that scans it in a sorted column. A statement has one
// Ranges for each such column, so they compare as pointers.
type Ranges struct {
	View    *table.View
	Ordinal int
}
