package bind

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

// CreateDatabase is CREATE DATABASE.
type CreateDatabase struct{ Name string }

// DropDatabase is DROP DATABASE.
type DropDatabase struct {
	Name     string
	IfExists bool
}

// CreateSchema is CREATE SCHEMA.
type CreateSchema struct {
	Name        string
	IfNotExists bool
}

// DropSchemas is DROP SCHEMA.
type DropSchemas struct {
	Names             []string
	IfExists, Cascade bool
}

// CreateTable is CREATE TABLE. Query, if not nil, yields the first rows.
type CreateTable struct {
	Name Name
	// Location is the name's offset in the text.
	Location    int
	IfNotExists bool
	Columns     []catalog.Column
	Options     catalog.Options
	Constraints []catalog.Constraint
	Query       *plan.Query
	Tag         string
}

// CreateView is CREATE VIEW.
type CreateView struct {
	Name    Name
	Replace bool
	Columns []catalog.Column
	Query   string
	Sources []catalog.Source
}

// DropRelations is DROP TABLE or DROP VIEW. Kind is as catalog.Relation spells it.
type DropRelations struct {
	Kind              string
	Names             []Name
	IfExists, Cascade bool
}

// Truncate is TRUNCATE.
type Truncate struct {
	Tables          []Name
	RestartIdentity bool
}

func bindCreateDatabase(s *ast.CreatedbStmt) *CreateDatabase {
	// An option is accepted if it asks for what every database is.
	accepted := map[string][]string{
		"encoding": {"utf8", "utf-8", "unicode"}, "template": {"template0", "template1"},
		"locale": {"c", "posix"}, "lc_collate": {"c", "posix"},
	}
	for _, node := range s.Options {
		option := node.GetDefElem()
		if value := optionText(option); option.Arg != nil && !slices.Contains(accepted[option.Defname], strings.ToLower(value)) {
			fail(option.Location, sqlerr.Unsupported("a database with %s %q", strings.ToUpper(option.Defname), value))
		}
	}
	return &CreateDatabase{Name: s.Dbname}
}

func bindCreateSchema(s *ast.CreateSchemaStmt) *CreateSchema {
	refuseIf(s.Authrole != nil, noLocation, "CREATE SCHEMA with AUTHORIZATION")
	refuseIf(len(s.SchemaElts) > 0, noLocation, "CREATE SCHEMA with statements inside it")
	return &CreateSchema{Name: s.Schemaname, IfNotExists: s.IfNotExists}
}

// newRelation names a table or view that is to be created.
func newRelation(rv *ast.RangeVar) Name {
	refuseIf(rv.Relpersistence == "t", rv.Location, "TEMPORARY")
	refuseIf(rv.Relpersistence == "u", rv.Location, "UNLOGGED")
	return nameOf(rv)
}

func refuseStorage(onCommit ast.OnCommitAction, tablespace, accessMethod string) {
	refuseIf(onCommit > ast.OnCommitAction_ONCOMMIT_NOOP, noLocation, "ON COMMIT")
	refuseIf(tablespace != "", noLocation, "TABLESPACE")
	refuseIf(accessMethod != "", noLocation, "a table access method")
}

func (b *binder) bindCreateTable(s *ast.CreateStmt) *CreateTable {
	refuseStorage(s.Oncommit, s.Tablespacename, s.AccessMethod)
	refuseIf(s.OfTypename != nil, noLocation, "a typed table")
	if s.Partspec != nil || s.Partbound != nil {
		fail(noLocation, sqlerr.Unsupported("partitioning").WithHint("Use WITH (timekey = 'column', time_bucket = '1 day')."))
	}
	refuseIf(len(s.InhRelations) > 0, noLocation, "INHERITS")
	create := &CreateTable{Name: newRelation(s.Relation), Location: int(s.Relation.Location), IfNotExists: s.IfNotExists, Tag: "CREATE TABLE"}
	var constraints []declaredConstraint
	for _, element := range s.TableElts {
		if constraint := element.GetConstraint(); constraint != nil {
			constraints = append(constraints, declaredConstraint{Constraint: constraint, enforced: constraint.IsEnforced})
			continue
		}
		refuseIf(element.GetColumnDef() == nil, noLocation, "CREATE TABLE with LIKE")
		create.Columns = append(create.Columns, b.bindColumnDefinition(create.Name.Name, element.GetColumnDef()))
		constraints = append(constraints, constraintsIn(element.GetColumnDef())...)
	}
	create.setOptions(s.Options)
	b.bindConstraints(create, constraints)
	return create
}

func refuseCollation(collate *ast.CollateClause) {
	if collate != nil {
		names := stringsOf(collate.Collname)
		refuseIf(!slices.Contains([]string{"C", "POSIX", "default"}, names[len(names)-1]), collate.Location, `a collation other than "C"`)
	}
}

func (b *binder) bindColumnDefinition(table string, def *ast.ColumnDef) catalog.Column {
	refuseIf(def.Compression != "" || def.StorageName != "" || len(def.Fdwoptions) > 0, def.Location, "a column's storage option")
	refuseCollation(def.CollClause)
	column := declareColumn(table, def)
	var nullable, hasDefault bool
	for _, node := range def.Constraints {
		switch constraint := node.GetConstraint(); constraint.Contype {
		case ast.ConstrType_CONSTR_NULL:
			nullable = true
		case ast.ConstrType_CONSTR_NOTNULL, ast.ConstrType_CONSTR_PRIMARY:
			column.NotNull = true
		case ast.ConstrType_CONSTR_IDENTITY:
			bindIdentity(table, &column, constraint)
		case ast.ConstrType_CONSTR_DEFAULT:
			if hasDefault {
				failf(constraint.Location, sqlerr.SyntaxError, "multiple default values specified for column %q", column.Name)
			}
			column.Default, hasDefault = b.bindDefault(def, constraint, column), true
		default:
			if !belongsToTable(constraint) {
				refuseConstraint(constraint)
			}
		}
		if nullable && column.NotNull {
			failf(node.GetConstraint().Location, sqlerr.SyntaxError, "conflicting NULL/NOT NULL declarations for column %q", column.Name)
		}
	}
	if hasDefault && column.Sequence != nil {
		failf(def.Location, sqlerr.SyntaxError, "both a default and a sequence specified for column %q", column.Name)
	}
	return column
}

func refuseConstraint(constraint *ast.Constraint) {
	name, known := map[ast.ConstrType]string{
		ast.ConstrType_CONSTR_PRIMARY: "PRIMARY KEY", ast.ConstrType_CONSTR_UNIQUE: "UNIQUE", ast.ConstrType_CONSTR_CHECK: "CHECK",
		ast.ConstrType_CONSTR_FOREIGN:   "FOREIGN KEY",
		ast.ConstrType_CONSTR_GENERATED: "a generated column",
	}[constraint.Contype]
	if !known {
		name = "this constraint"
	}
	fail(constraint.Location, sqlerr.Unsupported("%s", name))
}

func (c *CreateTable) setOptions(options []*ast.Node) {
	refuseIf(len(c.Columns) == 0, noLocation, "a table with no columns")
	var given []catalog.Option
	for _, node := range options {
		option := node.GetDefElem()
		name := strings.TrimPrefix(option.Defnamespace+"."+option.Defname, ".")
		given = append(given, catalog.Option{Name: name, Value: optionText(option)})
	}
	c.Options = must(catalog.ParseOptions(c.Columns, given))
}

func (b *binder) bindCreateTableAs(s *ast.CreateTableAsStmt) *CreateTable {
	refuseIf(s.Objtype != ast.ObjectType_OBJECT_TABLE, noLocation, "a materialized view")
	refuseIf(s.Query.GetSelectStmt() == nil, noLocation, "CREATE TABLE AS EXECUTE")
	refuseStorage(s.Into.OnCommit, s.Into.TableSpaceName, s.Into.AccessMethod)
	create := &CreateTable{Name: newRelation(s.Into.Rel), Location: int(s.Into.Rel.Location), IfNotExists: s.IfNotExists, Tag: "CREATE TABLE AS"}
	query := b.bindSelect(s.Query)
	create.Columns = columnsOfFields(query.Fields, s.Into.ColNames)
	create.setOptions(s.Into.Options)
	if !s.Into.SkipData {
		create.Query = query.Query
	}
	return create
}

// columnsOfFields defines a relation's columns after a query's, of which the first may be renamed.
func columnsOfFields(fields []Field, names []*ast.Node) []catalog.Column {
	if len(names) > len(fields) {
		failf(noLocation, sqlerr.SyntaxError, "too many column names were specified")
	}
	columns := make([]catalog.Column, len(fields))
	for i, field := range fields {
		columns[i] = catalog.Column{Name: field.Name, Type: field.Type}
	}
	for i, name := range stringsOf(names) {
		columns[i].Name = name
	}
	return columns
}

func (b *binder) bindCreateView(s *ast.ViewStmt) *CreateView {
	refuseIf(len(s.Options) > 0, noLocation, "a view with options")
	refuseIf(s.WithCheckOption > ast.ViewCheckOption_NO_CHECK_OPTION, noLocation, "WITH CHECK OPTION")
	var query *Select
	text := b.textToStore(b.statement.ViewQuery(), func() { query = b.bindSelect(s.Query) })
	return &CreateView{
		Name: newRelation(s.View), Replace: s.Replace, Columns: columnsOfFields(query.Fields, s.Aliases),
		Query: text, Sources: b.sources(),
	}
}

func bindDrop(s *ast.DropStmt) Bound {
	kind := strings.ReplaceAll(strings.TrimPrefix(s.RemoveType.String(), "OBJECT_"), "_", " ")
	cascade := s.Behavior == ast.DropBehavior_DROP_CASCADE
	if kind == "SCHEMA" {
		return &DropSchemas{Names: stringsOf(s.Objects), IfExists: s.MissingOk, Cascade: cascade}
	}
	refuseIf(kind != "TABLE" && kind != "VIEW" && kind != "INDEX", noLocation, "DROP "+kind)
	drop := &DropRelations{Kind: strings.ToLower(kind), IfExists: s.MissingOk, Cascade: cascade}
	for _, object := range s.Objects {
		parts := stringsOf(object.GetList().GetItems())
		if len(parts) > 3 {
			failf(noLocation, sqlerr.SyntaxError, "improper relation name (too many dotted names): %s", strings.Join(parts, "."))
		}
		parts = append(make([]string, 3-len(parts), 3), parts...)
		drop.Names = append(drop.Names, Name{Database: parts[0], Schema: parts[1], Name: parts[2]})
	}
	if kind == "INDEX" {
		return &DropIndexes{Names: drop.Names, IfExists: drop.IfExists}
	}
	return drop
}

// bindTruncate accepts CASCADE, since no foreign key is enforced.
func bindTruncate(s *ast.TruncateStmt) *Truncate {
	truncate := &Truncate{RestartIdentity: s.RestartSeqs}
	for _, node := range s.Relations {
		truncate.Tables = append(truncate.Tables, nameOf(node.GetRangeVar()))
	}
	return truncate
}
