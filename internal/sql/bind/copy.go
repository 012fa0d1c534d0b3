package bind

import (
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/format/csv"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

// CopyFile is the outside end of a COPY.
type CopyFile struct {
	// Path is a file of the server, or empty for the client.
	Path    string
	Columns []format.Column
	Options csv.Options
}

// CopyFrom is an Insert whose query reads Input. Whoever runs it sets Input.Open.
type CopyFrom struct {
	CopyFile
	Insert *Change
	Input  *plan.External
}

// CopyTo writes a query's rows.
type CopyTo struct {
	CopyFile
	Query *plan.Query
}

// copyRowsGuess stands for a load's size, which is unknown. It is large, so that loads run in parallel.
const copyRowsGuess = 1e7

func (b *binder) bindCopy(s *ast.CopyStmt) Bound {
	if s.IsProgram {
		fail(noLocation, sqlerr.Unsupported("COPY with PROGRAM").WithHint("Run the program on the client, and use STDIN or STDOUT."))
	}
	refuseIf(s.WhereClause != nil, noLocation, "COPY with WHERE")
	if s.IsFrom {
		return b.bindCopyFrom(s)
	}
	var query *Select
	if s.Query != nil {
		refuseIf(s.Query.GetSelectStmt() == nil, noLocation, "COPY of a statement other than SELECT")
		query = b.bindSelect(s.Query)
	} else {
		query = b.selectColumns(s.Relation, s.Attlist)
	}
	columns := make([]format.Column, len(query.Fields))
	for i, field := range query.Fields {
		columns[i] = format.Column{Name: field.Name, Type: query.Query.Output[i].Type}
	}
	return &CopyTo{CopyFile: bindCopyFile(s, columns), Query: query.Query}
}

func (b *binder) bindCopyFrom(s *ast.CopyStmt) *CopyFrom {
	relation := b.targetTable(s.Relation)
	ordinals := targetOrdinals(relation, s.Attlist)
	input := &plan.External{Name: "COPY", Rows: copyRowsGuess}
	columns := make([]format.Column, len(ordinals))
	for i, ordinal := range ordinals {
		column := relation.Columns[ordinal]
		columns[i] = format.Column{Name: column.Name, Type: column.Type, NotNull: column.NotNull}
		input.Columns = append(input.Columns, b.columns.New(column.Name, column.Type))
	}
	source := &plan.Query{Root: input, Output: input.Columns, Columns: b.columns}
	return &CopyFrom{CopyFile: bindCopyFile(s, columns), Insert: b.insertFrom(relation, ordinals, source), Input: input}
}

// bindCopyFile reads the options. The grammar gives the old syntax the names of the new.
func bindCopyFile(s *ast.CopyStmt, columns []format.Column) CopyFile {
	options := make([]csv.CopyOption, len(s.Options))
	for i, node := range s.Options {
		option := node.GetDefElem()
		options[i].Name = option.Defname
		if list := option.Arg.GetList(); list != nil {
			options[i].Columns = stringsOf(list.Items)
		} else {
			options[i].Value = optionText(option)
		}
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return CopyFile{Path: s.Filename, Columns: columns, Options: must(csv.CopyOptions(options, names, s.IsFrom))}
}
