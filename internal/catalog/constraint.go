package catalog

// ConstraintKind is spelled as in SQL.
type ConstraintKind string

// The kinds of constraint.
const (
	Check      ConstraintKind = "CHECK"
	PrimaryKey ConstraintKind = "PRIMARY KEY"
	Unique     ConstraintKind = "UNIQUE"
)

// Constraint is a rule that every row of a table obeys.
type Constraint struct {
	Name string
	Kind ConstraintKind
	// Columns has the IDs of a key's columns, or of those that a CHECK reads.
	Columns []uint32 `json:",omitempty"`
	// NullsEqual is NULLS NOT DISTINCT.
	NullsEqual bool `json:",omitempty"`

	// Condition is a CHECK's SQL. It calls the table Table and the columns Names, whatever they
	// have been renamed to since.
	Condition string   `json:",omitempty"`
	Table     string   `json:",omitempty"`
	Names     []string `json:",omitempty"`
}

// IsKey reports whether no two rows may have the same values in the columns.
func (c *Constraint) IsKey() bool { return c.Kind == PrimaryKey || c.Kind == Unique }
