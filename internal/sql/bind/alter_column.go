package bind

import (
	"math"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
)

// maxMissingBytes bounds a default that the definition holds for earlier rows. A longer one is
// written into them.
const maxMissingBytes = 1 << 10

func (a *Alteration) find(name string) int {
	return slices.IndexFunc(a.was.Columns, func(c catalog.Column) bool { return c.Name == name })
}

func (a *Alteration) noColumn(name string) error {
	return sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name, a.was.Name)
}

func (a *Alteration) ordinal(name string) int {
	ordinal := a.find(name)
	if ordinal < 0 {
		panic(a.noColumn(name))
	}
	return ordinal
}

func (a *Alteration) nameTaken(name string) error {
	if a.find(name) < 0 {
		return nil
	}
	return sqlerr.New(sqlerr.DuplicateColumn, "column %q of relation %q already exists", name, a.was.Name)
}

// scanAltered starts a query of the table as it was, and puts its columns in scope.
func (b *binder) scanAltered(a *Alteration) *source {
	b.enterLevel("transform expressions")
	src := b.scanTable(a.was)
	src.name(a.was.Name, nil)
	b.see(src)
	return src
}

// rewrite has the rows written again, with one column of the new definition computed.
func (b *binder) rewrite(a *Alteration, src *source, ordinal int, value *expr.Expr) {
	a.Next.Rules++
	a.Rows = &plan.Query{Columns: b.columns}
	p := projection{b: b}
	for i, c := range a.Next.Columns {
		e := value
		if i != ordinal {
			e = b.valueOf(src.columns[i], b.scope.level)
			e = b.convertFor(operand{Expr: e, provenance: src.columns[i].provenance}, c, "expression")
		}
		a.Next.Columns[i].Missing = nil
		a.Rows.Output = append(a.Rows.Output, p.column(c.Name, e))
	}
	a.Rows.Root = p.over(src.node)
}

// forbidNulls has the table searched for the rows in which a column is NULL.
func (b *binder) forbidNulls(a *Alteration, rows plan.Node, name string) {
	a.Next.Rules++
	a.Offenders = &plan.Query{Root: rows, Columns: b.columns}
	a.Violation = sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q contains null values", name, a.was.Name)
}

func (b *binder) addColumn(a *Alteration, command *ast.AlterTableCmd) {
	def := command.Def.GetColumnDef()
	if a.Skipped = a.nameTaken(def.Colname); a.Skipped != nil {
		if !command.MissingOk {
			panic(a.Skipped)
		}
		return
	}
	for _, node := range def.Constraints {
		constraint := node.GetConstraint()
		refuseIf(!slices.Contains(addableConstraints, constraint.Contype), constraint.Location, "adding a column with this constraint")
	}
	a.Next.AddColumn(b.bindColumnDefinition(a.was.Name, def))
	last := len(a.Next.Columns) - 1
	added := &a.Next.Columns[last]
	value := b.defaultOf(*added)
	if !value.IsVolatile() {
		if constant := must(expr.Fold(value, b.Env)); len(constant.Bytes) <= maxMissingBytes {
			if added.Missing = segment.ConstantOf(constant); constant.Null && added.NotNull {
				b.forbidNulls(a, b.scanAltered(a).node, added.Name)
			}
			return
		}
	}
	b.rewrite(a, b.scanAltered(a), last, value)
}

var addableConstraints = []ast.ConstrType{ast.ConstrType_CONSTR_NULL, ast.ConstrType_CONSTR_NOTNULL, ast.ConstrType_CONSTR_DEFAULT, ast.ConstrType_CONSTR_IDENTITY}

func (a *Alteration) dropColumn(command *ast.AlterTableCmd) {
	if command.MissingOk && a.find(command.Name) < 0 {
		a.Skipped = a.noColumn(command.Name)
		return
	}
	ordinal := a.ordinal(command.Name)
	id, options := a.was.Columns[ordinal].ID, &a.was.Options
	if id == options.TimeKey || slices.Contains(options.ClusteringKey, id) {
		fail(noLocation, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop column %q because it is part of a key that lays out table %q", command.Name, a.was.Name).
			WithHint("First change timekey or clustering_key, with ALTER TABLE ... SET or RESET."))
	}
	refuseIf(len(a.was.Columns) == 1, noLocation, "a table with no columns")
	if command.Behavior == ast.DropBehavior_DROP_CASCADE {
		a.Cascade = id
	}
	a.Next.DropColumn(ordinal)
}

func (b *binder) setDefault(a *Alteration, command *ast.AlterTableCmd) {
	c := &a.Next.Columns[a.ordinal(command.Name)]
	a.refuseIdentity(c)
	if c.Default, c.Sequence = "", nil; command.Def != nil {
		c.Default = b.textToStore(b.statement.DefaultAround(locationOf(command.Def)), func() { b.defaultValue(command.Def, *c) })
	}
}

func (b *binder) setNotNull(a *Alteration, name string) {
	ordinal := a.ordinal(name)
	if a.was.Columns[ordinal].NotNull {
		return
	}
	a.Next.Columns[ordinal].NotNull = true
	src := b.scanAltered(a)
	isNull := expr.Predicate(expr.OpIsNull, b.valueOf(src.columns[ordinal], b.scope.level))
	b.forbidNulls(a, &plan.Filter{Input: src.node, Conditions: []*expr.Expr{isNull}}, name)
}

func (a *Alteration) dropNotNull(name string) {
	c := &a.Next.Columns[a.ordinal(name)]
	a.refuseIdentity(c)
	c.NotNull = false
}

// changeType is given the columns whose types the statement has changed already.
func (b *binder) changeType(a *Alteration, command *ast.AlterTableCmd, retyped []string) {
	def, ordinal := command.Def.GetColumnDef(), a.ordinal(command.Name)
	was, c := a.was.Columns[ordinal], &a.Next.Columns[ordinal]
	refuseCollation(def.CollClause)
	c.Type = bindType(def.TypeName)
	src := b.scanAltered(a)
	old := operand{Expr: b.valueOf(src.columns[ordinal], b.scope.level), provenance: src.columns[ordinal].provenance}
	if def.RawDefault != nil {
		old = b.bindExpr(def.RawDefault)
		refuseIf(old.Any(func(e *expr.Expr) bool { return e.Subquery != nil }), locationOf(def.RawDefault), "a subquery in USING")
		for _, name := range retyped {
			refuseIf(src.columns[a.ordinal(name)].value != nil, locationOf(def.RawDefault), "USING a column whose type the same statement changes")
		}
	}
	value := b.coerce(old, c.Type, cast.Assignment)
	if value == nil {
		fail(noLocation, sqlerr.New(sqlerr.DatatypeMismatch, "column %q cannot be cast automatically to type %s", c.Name, c.Type).
			WithHint("You might need to specify \"USING %s::%s\".", catalog.QuoteName(c.Name), c.Type))
	}
	b.retypeDefault(c, was.Type)
	if err := a.Next.SetOptions(nil, nil); err != nil {
		panic(err)
	}
	if def.RawDefault != nil || !widens(was.Type, c.Type) {
		b.rewrite(a, src, ordinal, value)
	}
}

// retypeDefault checks a default against its column's new type. A bare string has been a value of the old one.
func (b *binder) retypeDefault(c *catalog.Column, old types.Type) {
	if c.IsIdentity() {
		retypeIdentity(c, old)
	}
	if c.Default != "" && parseDefault(c.Default).GetAConst().GetSval() != nil {
		c.Default += "::" + old.Kind.CatalogName()
	}
	b.defaultOf(*c)
}

// widens reports whether every value of one type is stored just as the same value of another.
func widens(from, to types.Type) bool {
	length := func(t types.Type) int32 {
		if t.Width == 0 {
			return math.MaxInt32
		}
		return t.Width
	}
	isText := func(t types.Type) bool { return t.Kind == types.KindText || t.Kind == types.KindVarchar }
	return from == to || isText(from) && isText(to) && length(from) <= length(to) ||
		from.IsInteger() && to == types.Int8 || from == types.Int2 && to == types.Int4
}
