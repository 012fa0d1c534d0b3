package catalog

import (
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
)

// ID names a database, schema, relation or user, and serves as its OID. An ID that was
// committed is never given out again.
type ID uint32

// FirstID is the lowest ID. Lower OIDs belong to built-in objects, as in PostgreSQL.
const FirstID ID = 16384

// Database is a namespace of schemas.
type Database struct {
	ID   ID
	Name string
}

// Schema is a namespace of relations.
type Schema struct {
	ID         ID
	Name       string
	DatabaseID ID
}

// User is a role that can log in.
type User struct {
	ID        ID
	Name      string
	Superuser bool
	// Verifier is the SCRAM-SHA-256 secret, spelled as in PostgreSQL's pg_authid.
	Verifier string
}

// Column is a column of a table or view.
type Column struct {
	// ID names the column in stored files. It is unique in its relation, and never zero.
	ID      uint32
	Name    string
	Type    types.Type
	NotNull bool `json:",omitempty"`
	// Default is a SQL expression, or empty for NULL.
	Default string `json:",omitempty"`
	// Sequence, if set, gives the values that Default otherwise would.
	Sequence *Sequence `json:",omitempty"`
	// Missing is the value of rows that were stored before the column was added.
	Missing *segment.Constant `json:",omitempty"`
}

// Relation is a table or a view. Like every object in a Snapshot, it is immutable.
type Relation struct {
	ID       ID
	Name     string
	SchemaID ID
	Columns  []Column
	Options  Options `json:",omitzero"`
	// Constraints are in the order in which they are tested.
	Constraints []Constraint `json:",omitempty"`
	Indexes     []Index      `json:",omitempty"`
	// SpaceID is the table's storage space. See Snapshot.SpaceOf.
	SpaceID ID `json:",omitempty"`
	// Truncations counts the times that the table was emptied.
	Truncations uint64 `json:",omitempty"`
	// Revision counts the changes of the definition, and Rules those after which rows that were
	// made for an earlier one no longer fit.
	Revision, Rules uint32 `json:",omitempty"`
	// Drawn counts, by its key, the values that nodes have taken from each sequence.
	Drawn map[uint64]uint64 `json:",omitempty"`
	// LastColumn is the highest ID that a column has had, once one has been added or dropped.
	LastColumn uint32 `json:",omitempty"`

	// Query is a view's SELECT, whose names resolve in SearchPath to its Sources.
	Query      string   `json:",omitempty"`
	SearchPath []string `json:",omitempty"`
	Sources    []Source `json:",omitempty"`
}

// IsView reports whether r is a view.
func (r *Relation) IsView() bool { return r.Query != "" }

// Kind is "table" or "view".
func (r *Relation) Kind() string {
	if r.IsView() {
		return "view"
	}
	return "table"
}

// Types lists the types of the columns.
func (r *Relation) Types() []types.Type {
	list := make([]types.Type, len(r.Columns))
	for i, c := range r.Columns {
		list[i] = c.Type
	}
	return list
}

// Ordinal is the position of the column with the given ID, or -1.
func (r *Relation) Ordinal(columnID uint32) int {
	for i, c := range r.Columns {
		if c.ID == columnID {
			return i
		}
	}
	return -1
}

// Options say how a table's rows are laid out. The zero Options are the defaults.
type Options struct {
	// TimeKey is the ID of the column that picks a row's bucket, or zero.
	TimeKey uint32 `json:",omitempty"`
	// A bucket is either BucketMonths calendar months or BucketWidth of the time key's units,
	// which are days for a date and otherwise microseconds.
	BucketMonths int   `json:",omitempty"`
	BucketWidth  int64 `json:",omitempty"`
	// ClusteringKey lists the IDs of the columns that each segment is sorted by.
	ClusteringKey []uint32 `json:",omitempty"`
	// SegmentBytes is segment_size, or zero for the default.
	SegmentBytes int64 `json:",omitempty"`
	// SegmentRows is segment_rows, or zero for no limit.
	SegmentRows int64 `json:",omitempty"`
	// Layout counts the changes of the keys or the bucket, and to smaller segments. Compaction
	// rewrites the groups of earlier ones.
	Layout uint32 `json:",omitempty"`
	// Retention is how long a bucket is kept after its end, or zero for ever.
	Retention datetime.Interval `json:",omitzero"`
	// Given holds the options as they were written.
	Given []Option `json:",omitempty"`
}

// Option is one item of a WITH clause.
type Option struct{ Name, Value string }
