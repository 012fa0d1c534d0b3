package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/index"
)

// CreateIndex is CREATE INDEX. Name and Kind are empty if the statement leaves them to the server.
type CreateIndex struct {
	Name                      string
	Table                     Name
	Columns                   []string
	Kind                      index.Kind
	IfNotExists, Concurrently bool
}

// DropIndexes is DROP INDEX.
type DropIndexes struct {
	Names    []Name
	IfExists bool
}

func bindCreateIndex(s *ast.IndexStmt) *CreateIndex {
	refuseIf(s.Unique || s.NullsNotDistinct, noLocation, "CREATE UNIQUE INDEX")
	refuseIf(s.WhereClause != nil, noLocation, "a partial index")
	refuseIf(len(s.IndexIncludingParams) > 0, noLocation, "an index with INCLUDE")
	refuseIf(len(s.Options) > 0, noLocation, "an index with options")
	refuseIf(s.TableSpace != "", noLocation, "TABLESPACE")
	create := &CreateIndex{Name: s.Idxname, Table: nameOf(s.Relation), IfNotExists: s.IfNotExists, Concurrently: s.Concurrent}
	// The parser spells a missing USING as btree.
	if s.AccessMethod != "btree" {
		if create.Kind = index.Kind(s.AccessMethod); !slices.Contains(index.Kinds, create.Kind) {
			fail(noLocation, sqlerr.Unsupported("the index method %q", s.AccessMethod).WithHint("Use bitmap, hash or ngram, or leave USING out."))
		}
	}
	for _, node := range s.IndexParams {
		column := node.GetIndexElem()
		refuseIf(column.Name == "", noLocation, "an index on an expression")
		refuseIf(len(column.Collation) > 0 || len(column.Opclass) > 0, noLocation, "an index with a collation or an operator class")
		// ASC, DESC and NULLS FIRST or LAST are met by any index, since none gives rows an order.
		create.Columns = append(create.Columns, column.Name)
	}
	return create
}
